// One catch, close up.
"use strict";
{
  const offer = () => offerFor([document.querySelector(".said")]);
  addEventListener("updated", offer);
  offer();
  // So that the browser's Back leads to the pile, however far one has gone on.
  for (const link of document.querySelectorAll(".ways [rel]")) {
    link.onclick = () => (location.replace(link.href), false);
  }
  const picture = byId("zoomed");
  if (picture) {
    const zoom = Panzoom(picture, { minScale: 1, maxScale: 6, step: 0.55, contain: "outside", touchAction: "pan-y" });
    picture.addEventListener("panzoomchange", () => {
      picture.parentNode.style.touchAction = picture.style.touchAction = zoom.getScale() > 1.01 ? "none" : "pan-y";
    });
    picture.parentNode.addEventListener("wheel", zoom.zoomWithWheel);
    byId("zoom-in").onclick = () => zoom.zoomIn({ animate: false });
    byId("zoom-out").onclick = () => zoom.zoomOut({ animate: false });
  }
}
