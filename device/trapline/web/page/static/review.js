// Says which catches of a group a name would go to.
"use strict";
document.getElementById("piles").addEventListener("change", ({ currentTarget }) => currentTarget.submit());

for (const group of document.querySelectorAll(".group")) {
  const say = () => {
    const boxes = [...group.querySelectorAll("[name=catch]")];
    const ticked = boxes.filter((box) => box.checked);
    const meant = ticked.length ? ticked : boxes;
    const several = `${ticked.length ? "These" : "All"} ${meant.length} are:`;
    group.querySelector(".which").textContent = meant.length === 1 ? "This one is:" : several;
    group.querySelector(".which + small")?.toggleAttribute("hidden", ticked.length > 0);
    Object.assign(group.querySelector(".closer"), { hidden: meant.length > 1, href: `/review/catch/${meant[0].value}` });
  };
  group.addEventListener("change", say);
  // A refused name comes back with its ticks.
  say();
}
