// The card's photo: zoomable, with a mark on each insect.
"use strict";
if (document.getElementById("card")) {
  const figure = document.getElementById("card");
  const [stage, photo, canvas] = [".stage", ".stage img", "canvas"].map((one) => figure.querySelector(one));
  const [chosenLink, missedLink] = ["chosen", "missed"].map((id) => document.getElementById(id));
  const data = JSON.parse(figure.querySelector("script").textContent);
  const styles = getComputedStyle(figure);
  const kinds = data.kinds.map(([name, role, colour]) => ({ name, role, colour: styles.getPropertyValue(`--${colour}`) }));
  const marks = data.marks.map(([id, kind, isNew, x, y, radius]) => (
    { id: id.startsWith("-") ? data.card + id : id, ...kinds[kind], isNew, x, y, radius }
  ));
  const MAX_NAMES = 20;
  const CROWDED_PX = 18;
  const REACH_PX = 40;
  // Coming back from an insect finds the zoom as it was left.
  const left = history.state?.card === data.card ? history.state.zoom : {};
  const zoom = Panzoom(photo, { minScale: 1, maxScale: 30, step: 0.6, contain: "outside", touchAction: "pan-y", cursor: "pointer", ...left });
  // Panzoom limits a pan by measuring the photo, which is right only once the zoom has been drawn.
  if (left.startScale) photo.addEventListener("panzoomchange", () => zoom.pan(left.startX, left.startY), { once: true });
  history.replaceState(null, "");
  let chosen = null;
  // The point of the photo that was tapped, if it is on no mark.
  let spot = null;
  let isMarked = true;
  let hasFullPhoto = false;

  // The marks in view, in the stage's pixels.
  function placed() {
    const [outer, inner] = [canvas.getBoundingClientRect(), photo.getBoundingClientRect()];
    const scale = inner.width / data.width;
    return marks
      .map((mark) => ({
        mark,
        x: inner.left - outer.left + mark.x * scale,
        y: inner.top - outer.top + mark.y * scale,
        radius: mark.radius * scale * 1.15 + 2,
      }))
      .filter(({ x, y }) => x >= 0 && y >= 0 && x <= outer.width && y <= outer.height);
  }

  // Each role has a shape of its own, for eyes and light that lose the colours.
  function outline(pen, role, x, y, radius) {
    pen.beginPath();
    if (role === "pest") pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
    else if (role === "unnamed") {
      for (const [dx, dy] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(x + 1.35 * radius * dx, y + 1.35 * radius * dy);
      pen.closePath();
    } else pen.arc(x, y, radius, 0, 2 * Math.PI);
  }

  function draw() {
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "700 14px system-ui, sans-serif";
    [pen.textAlign, pen.lineJoin] = ["center", "round"];
    const visible = isMarked ? placed() : [];
    const isCrowded = visible.length * CROWDED_PX ** 2 > canvas.clientWidth * canvas.clientHeight;
    const width = isCrowded ? 1 : 2;
    for (const { mark, x, y, radius } of visible) {
      // Outlines would hide the card, so only what needs a look keeps one.
      if (isCrowded && !mark.isNew && mark.role !== "unnamed") {
        pen.fillStyle = mark.colour;
        pen.fillRect(x - 1, y - 1, 2, 2);
        continue;
      }
      outline(pen, mark.role, x, y, radius);
      if (mark.isNew) {
        [pen.strokeStyle, pen.lineWidth] = ["#fff", 3.5 * width];
        pen.stroke();
      }
      [pen.strokeStyle, pen.lineWidth] = [mark.colour, mark === chosen ? 5 : width];
      pen.stroke();
      if (mark.isNew) {
        outline(pen, "unspecified", x + radius, y - radius, 2.2 * width);
        [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = ["#000", "#fff", width];
        pen.fill();
        pen.stroke();
      }
    }
    for (const { mark, x, y, radius } of visible) {
      if (mark !== chosen && visible.length > MAX_NAMES) continue;
      [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [mark.colour, "#fff", 4];
      pen.strokeText(mark.name, x, y + 1.35 * radius + 14);
      pen.fillText(mark.name, x, y + 1.35 * radius + 14);
    }
    if (spot) {
      const [outer, inner] = [canvas.getBoundingClientRect(), photo.getBoundingClientRect()];
      const scale = inner.width / data.width;
      outline(pen, "unspecified", inner.left - outer.left + spot.x * scale, inner.top - outer.top + spot.y * scale, 16);
      [pen.strokeStyle, pen.lineWidth] = ["#000", 2];
      pen.setLineDash([5, 4]);
      pen.stroke();
    }
    figure.classList.toggle("in-use", zoom.getScale() > 1.01 || Boolean(chosen || spot));
  }

  function choose(event) {
    const corner = canvas.getBoundingClientRect();
    const away = ({ x, y }) => Math.hypot(corner.left + x - event.clientX, corner.top + y - event.clientY);
    const near = placed().filter((one) => away(one) < Math.max(one.radius, REACH_PX));
    chosen = near.sort((a, b) => away(a) - away(b))[0]?.mark;
    const inner = photo.getBoundingClientRect();
    const [x, y] = [event.clientX - inner.left, event.clientY - inner.top].map((px) => Math.round((px * data.width) / inner.width));
    spot = near.some((one) => away(one) < one.radius) ? null : { x, y };
    [chosenLink.hidden, missedLink.hidden] = [!chosen, !spot];
    missedLink.href = `/review/add?${new URLSearchParams({ card: data.card, x, y })}`;
    if (chosen) {
      chosenLink.href = `/review/catch/${chosen.id}`;
      chosenLink.querySelector("img").src = `/review/crop/${chosen.id}.jpg`;
      const verb = chosen.role === "unnamed" ? "name it" : "check or correct";
      chosenLink.querySelector("span").textContent = `${chosen.name}${chosen.isNew ? ", new" : ""}: ${verb}`;
    }
    (spot ? missedLink : chosenLink).scrollIntoView({ block: "nearest" });
    const pan = zoom.getPan();
    history.replaceState({ card: data.card, zoom: { startScale: zoom.getScale(), startX: pan.x, startY: pan.y } }, "");
    draw();
  }

  photo.addEventListener("panzoomchange", () => {
    const isZoomed = zoom.getScale() > 1.01;
    // Until then a finger on the photo scrolls the page.
    stage.style.touchAction = photo.style.touchAction = isZoomed ? "none" : "pan-y";
    if (isZoomed && !hasFullPhoto) {
      hasFullPhoto = true;
      const full = Object.assign(new Image(), { src: `${photo.src}&full` });
      full.onload = () => (photo.src = full.src);
    }
    draw();
  });
  let pressed = null;
  stage.addEventListener("pointerdown", (event) => (pressed = event.isPrimary ? event : null), true);
  stage.addEventListener("pointerup", (event) => {
    if (pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 10) choose(event);
  });
  stage.addEventListener("wheel", zoom.zoomWithWheel);
  document.getElementById("zoom-in").onclick = () => zoom.zoomIn({ animate: false });
  document.getElementById("zoom-out").onclick = () => zoom.zoomOut({ animate: false });
  document.getElementById("toggle-marks").onclick = ({ target }) => {
    target.ariaPressed = isMarked = !isMarked;
    draw();
  };
  new ResizeObserver(draw).observe(stage);
}
