// The ring around an insect that is to be added. Its numbers are shares of the picture.
"use strict";
{
  const { across, down, size } = byId("naming").elements;
  const place = byId("place");
  function draw() {
    // A little wider than the insect, so that the ring hides none of it.
    for (const [name, value] of [["cx", across.value], ["cy", down.value], ["r", 0.6 * size.value]]) {
      place.firstElementChild.setAttribute(name, value);
    }
  }
  place.addEventListener("click", ({ clientX, clientY }) => {
    const { left, top, width } = place.getBoundingClientRect();
    [across.value, down.value] = [(clientX - left) / width, (clientY - top) / width];
    draw();
  });
  size.addEventListener("input", draw);
  draw();
}
