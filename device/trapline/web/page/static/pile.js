// Ticks on a pile's pictures. There is one set of them, and only the bar acts on it.
"use strict";
{
  const boxes = (within = document) => [...within.querySelectorAll("[name=catch]")];
  const captionOf = (box) => box.parentNode.querySelector(".said");
  const seenOf = (box) => captionOf(box).querySelector("input").value;
  // Those of a group that are still to be judged, or all of it once none is.
  const offered = (group) => {
    const open = boxes(group).filter((box) => !captionOf(box).matches(".done"));
    return open.length ? open : boxes(group);
  };
  // The name that each ticked catch had when it was ticked, in the order of ticking.
  const ticks = new Map(history.state?.ticks);

  function show() {
    for (const box of boxes()) {
      // A tick is not meant for a catch that somebody has named since.
      if (ticks.get(box.value) !== seenOf(box)) ticks.delete(box.value);
      box.checked = ticks.has(box.value);
    }
    const ticked = [...ticks.keys()].map(byId).filter(Boolean);
    for (const group of document.querySelectorAll(".group")) {
      const meant = offered(group);
      const verb = meant.every((box) => box.checked) ? "Untick" : "Tick";
      group.querySelector(".all").textContent = meant.length === 1 ? `${verb} it` : `${verb} all ${meant.length}`;
    }
    byId("last").hidden = ticked.length > 0;
    byId("ticked").hidden = byId("names").disabled = !ticked.length;
    byId("ticked").querySelector("b").textContent = `${ticked.length} ticked`;
    if (ticked.length) byId("closer").href = ticked[ticked.length - 1].dataset.closer;
    bar.classList.toggle("in-use", ticked.length > 0);
    offerFor(ticked.map((label) => label.querySelector(".said")));
    history.replaceState({ ticks: [...ticks] }, "", bar.dataset.here + location.hash);
  }

  function tick(some, isOn) {
    for (const box of some) isOn ? ticks.set(box.value, seenOf(box)) : ticks.delete(box.value);
    byId("answers").replaceChildren();
    show();
  }

  addEventListener("change", ({ target }) => {
    if (target.name === "catch") tick([target], target.checked);
    if (target.form?.id === "piles") target.form.submit();
  });
  addEventListener("click", ({ target }) => {
    if (target.id === "untick") tick(boxes(), false);
    if (!target.matches(".all")) return;
    // Last to first, so that Look closer begins with the first.
    const meant = offered(target.closest(".group")).reverse();
    tick(meant, !meant.every((box) => box.checked));
  });
  // Ticks that were made while a name was on its way stay.
  let sending = [];
  bar.addEventListener("submit", () => document.body.classList.contains("busy") || (sending = [...ticks.keys()]), true);
  addEventListener("named", () => sending.forEach((id) => ticks.delete(id)));
  addEventListener("updated", show);
  isOccupied = () => ticks.size > 0 || document.activeElement.matches("#piles select");
  show();
  followTheTrap();
}
