// A photo of the card: zoomable, with a mark on each insect. Now and History both show one.
"use strict";
const MAX_NAMES = 20;
const CROWDED_PX = 18;
const REACH_PX = 40;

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

// Places are in the pixels that the image's `width` and `height` attributes give. `onTap` gets the
// point of a tap that was on no mark, or null. `address` is where going back should lead.
function markedPhoto(figure, card, { ringsNew, centreOn, onTap, onZoom, onDraw, address }) {
  const [stage, photo, canvas] = [".stage", ".stage img", ".stage canvas"].map((one) => figure.querySelector(one));
  const [chosenLink, landedLink] = ["chosen", "landed"].map((id) => document.getElementById(id));
  const size = () => ["width", "height"].map((side) => Number(photo.getAttribute(side)));
  // Going back finds the zoom and the choice as they were left.
  const left = history.state?.card === card ? history.state : { zoom: centreOn && zoomOn(centreOn) };
  const view = { chosenId: left.chosenId, spot: null, isZoomed: () => zoom.getScale() > 1.01, show, remember };
  const zoom = Panzoom(photo, { minScale: 1, maxScale: 30, step: 0.6, contain: "outside", touchAction: "pan-y", cursor: "pointer", ...left.zoom });
  // Panzoom limits a pan by measuring the photo, which is right only once the zoom has been drawn.
  if (left.zoom) photo.addEventListener("panzoomchange", () => zoom.pan(left.zoom.startX, left.zoom.startY), { once: true });
  let marks = [];
  let isMarked = true;
  let remembering = null;

  function zoomOn({ x, y, radius }) {
    const [width, height] = size();
    const scale = photo.clientWidth / width;
    return { startScale: Math.max(1, Math.min(4, width / (12 * radius))), startX: (width / 2 - x) * scale, startY: (height / 2 - y) * scale };
  }

  function save() {
    const pan = zoom.getPan();
    const start = { startScale: zoom.getScale(), startX: pan.x, startY: pan.y };
    history.replaceState({ card, zoom: start, chosenId: view.chosenId }, "", address?.());
  }

  // Safari allows only a few saves a second.
  function remember() {
    clearTimeout(remembering);
    remembering = setTimeout(save, 350);
  }

  // Returns those of some circles that are in view, in the stage's pixels.
  function placed(circles) {
    const [outer, inner] = [canvas.getBoundingClientRect(), photo.getBoundingClientRect()];
    const [across, down] = [inner.width / size()[0], inner.height / size()[1]];
    return circles
      .map((one) => ({ ...one, x: inner.left - outer.left + one.x * across, y: inner.top - outer.top + one.y * down, radius: one.radius * across * 1.15 + 2 }))
      .filter(({ x, y }) => x >= 0 && y >= 0 && x <= outer.width && y <= outer.height);
  }

  function draw() {
    const pen = penOf(canvas);
    drawMarks(pen, isMarked ? placed(marks) : [], view.chosenId, ringsNew);
    pen.setLineDash([5, 4]);
    for (const { x, y, radius } of placed(isMarked && view.spot ? [view.spot] : [])) {
      outline(pen, "unspecified", x, y, 1.4 * radius + 15);
      stroke(pen, "#000", 2);
    }
    onDraw?.();
  }

  function showChoice() {
    const chosen = marks.find(({ id }) => id === view.chosenId);
    chosenLink.hidden = landedLink.hidden = !chosen;
    if (chosen) {
      chosenLink.href = `/review/catch/${chosen.id}`;
      landedLink.href = `/history?catch=${chosen.id}`;
      chosenLink.querySelector("img").src = `/review/crop/${chosen.id}.jpg`;
      const verb = chosen.role === "unnamed" ? "name it" : "check or correct";
      chosenLink.querySelector("span").textContent = `${chosen.name}${chosen.isNew ? ", new" : ""}: ${verb}`;
    }
    draw();
  }

  // Takes the marks as the page's `mark_data` lists them.
  function show(data) {
    const styles = getComputedStyle(figure);
    const kinds = data.kinds.map(([name, role, colour]) => ({ name, role, colour: styles.getPropertyValue(`--${colour}`) }));
    marks = data.marks.map(([id, kind, isNew, x, y, radius]) => ({ id: id.startsWith("-") ? data.card + id : id, ...kinds[kind], isNew, x, y, radius }));
    showChoice();
  }

  function choose(event) {
    const [corner, inner] = [canvas.getBoundingClientRect(), photo.getBoundingClientRect()];
    const away = ({ x, y }) => Math.hypot(corner.left + x - event.clientX, corner.top + y - event.clientY);
    const near = placed(marks).filter((one) => away(one) < Math.max(one.radius, REACH_PX));
    view.chosenId = near.sort((a, b) => away(a) - away(b))[0]?.id;
    const [x, y] = [event.clientX - inner.left, event.clientY - inner.top].map((px) => Math.round((px * size()[0]) / inner.width));
    onTap?.(near.some((one) => away(one) < one.radius) ? null : { x, y, radius: 0 });
    showChoice();
    [...figure.querySelectorAll("a.button:not([hidden])")].pop()?.scrollIntoView({ block: "nearest" });
    remember();
  }

  photo.addEventListener("panzoomchange", () => {
    // Until it is zoomed, a finger on the photo scrolls the page.
    stage.style.touchAction = photo.style.touchAction = view.isZoomed() ? "none" : "pan-y";
    onZoom?.();
    draw();
    remember();
  });
  let pressed = null;
  stage.addEventListener("pointerdown", (event) => (pressed = event.isPrimary ? event : null), true);
  // Not on "pointerup": choosing scrolls the page, and the click that follows would hit a button.
  stage.addEventListener("click", (event) => {
    if (pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 10) choose(event);
  });
  stage.addEventListener("wheel", zoom.zoomWithWheel);
  addEventListener("click", ({ target }) => target.closest("a") && (clearTimeout(remembering), save()), true);
  document.getElementById("zoom-in").onclick = () => zoom.zoomIn({ animate: false });
  document.getElementById("zoom-out").onclick = () => zoom.zoomOut({ animate: false });
  document.getElementById("toggle-marks").onclick = ({ target }) => {
    target.ariaPressed = isMarked = !isMarked;
    draw();
  };
  new ResizeObserver(draw).observe(stage);
  return view;
}
