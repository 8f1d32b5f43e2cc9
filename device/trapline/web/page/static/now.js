// Keeps Now up to date, but never under the finger of someone who is looking closely.
"use strict";
{
  const shown = document.currentScript.dataset.stamp;
  const loaded = Date.now();
  keepAsking("/stamp", 5000, ({ stamp }) => {
    if (stamp === shown || Date.now() - loaded < 4000) return;
    if (document.querySelector("#card.in-use")) document.getElementById("newer").hidden = false;
    else location.reload();
  });
}
