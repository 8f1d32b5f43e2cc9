// Keeps Now up to date, but never under the finger of someone who is looking closely.
"use strict";
{
  const loaded = Date.now();
  // Going back may show the page as the browser has kept it, without the name that was just given.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  addEventListener("news", () => {
    if (Date.now() - loaded < 4000) return;
    if (document.querySelector("#card.in-use")) document.getElementById("newer").hidden = false;
    else location.reload();
  });
}
