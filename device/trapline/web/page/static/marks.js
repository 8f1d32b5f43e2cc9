// Draws the marks of insects on a canvas.
"use strict";
const MAX_NAMES = 20;
const CROWDED_PX = 18;

// Each role has a shape of its own, for eyes and light that lose the colours.
function outline(pen, role, x, y, radius) {
  pen.beginPath();
  if (role === "pest") pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
  else if (role === "unnamed") {
    for (const [dx, dy] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(x + 1.35 * radius * dx, y + 1.35 * radius * dy);
    pen.closePath();
  } else pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function stroke(pen, colour, width) {
  [pen.strokeStyle, pen.lineWidth] = [colour, width];
  pen.stroke();
}

function penOf(canvas) {
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

// Draws marks whose places are in the canvas's pixels. `ringsNew` makes the new ones easy to find.
function drawMarks(pen, visible, chosenId, ringsNew) {
  const isCrowded = visible.length * CROWDED_PX ** 2 > pen.canvas.clientWidth * pen.canvas.clientHeight;
  const width = isCrowded ? 1 : 2;
  for (const { id, role, colour, isNew, x, y, radius } of visible) {
    // Outlines would hide the card, so only what needs a look keeps one.
    if (isCrowded && !isNew && role !== "unnamed") {
      pen.fillStyle = colour;
      pen.fillRect(x - 1, y - 1, 2, 2);
      continue;
    }
    outline(pen, role, x, y, radius);
    if (isNew) stroke(pen, "#fff", 3.5 * width);
    stroke(pen, colour, id === chosenId ? 5 : width);
    if (isNew && ringsNew) {
      outline(pen, "unspecified", x, y, 1.4 * radius + 5 * width);
      stroke(pen, "#fff", 2.5 * width);
      stroke(pen, "#000", 1.2 * width);
    } else if (isNew) {
      outline(pen, "unspecified", x + radius, y - radius, 2.2 * width);
      pen.fillStyle = "#000";
      pen.fill();
      stroke(pen, "#fff", width);
    }
  }
  pen.font = "700 14px system-ui, sans-serif";
  [pen.textAlign, pen.lineJoin] = ["center", "round"];
  for (const { id, name, colour, isNew, x, y, radius } of visible) {
    if (id !== chosenId && (visible.length > MAX_NAMES || (ringsNew && !isNew))) continue;
    const below = y + 1.35 * radius + (isNew && ringsNew ? 26 : 14);
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colour, "#fff", 4];
    const half = pen.measureText(name).width / 2;
    const middle = Math.max(half, Math.min(x, pen.canvas.clientWidth - half));
    pen.strokeText(name, middle, below);
    pen.fillText(name, middle, below);
  }
}
