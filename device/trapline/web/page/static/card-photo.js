// The card's photo on Now: sharper once it is zoomed, and a tap beside the marks adds an insect.
"use strict";
if (document.getElementById("card")) {
  const figure = document.getElementById("card");
  const [photo, missedLink] = [figure.querySelector(".stage img"), document.getElementById("missed")];
  const data = JSON.parse(figure.querySelector("script").textContent);
  let hasFullPhoto = false;
  const view = markedPhoto(figure, data.card, {
    onTap: (spot) => (view.spot = spot),
    onZoom() {
      if (!view.isZoomed() || hasFullPhoto) return;
      hasFullPhoto = true;
      const full = Object.assign(new Image(), { src: `${photo.src}&full` });
      full.onload = () => (photo.src = full.src);
    },
    onDraw() {
      const { spot } = view;
      missedLink.hidden = !spot;
      if (spot) missedLink.href = `/review/add?${new URLSearchParams({ card: data.card, x: spot.x, y: spot.y })}`;
      figure.classList.toggle("in-use", view.isZoomed() || Boolean(figure.querySelector("a.button:not([hidden])")));
    },
  });
  view.show(data);
}
