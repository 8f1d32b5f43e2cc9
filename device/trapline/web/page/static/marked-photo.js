// A photo of the card: zoomable, with a mark on each insect. Now and History both show one.
"use strict";
const REACH_PX = 40;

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
