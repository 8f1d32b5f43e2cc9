// A second tap on a slow link must not send a change twice.
"use strict";
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (document.body.classList.contains("busy")) event.preventDefault();
  document.body.classList.add("busy");
  setTimeout(() => document.body.classList.remove("busy"), 10000);
});
// Nor on a quick one, where it lands on whatever button the next page has in that place.
addEventListener("click", (event) => {
  if (!event.detail) return;
  const button = event.target.closest("button");
  if (button?.form?.method !== "post" || button.type !== "submit") return sessionStorage.removeItem("tap");
  const tap = { x: event.clientX, y: event.clientY, time: Date.now() };
  const last = JSON.parse(sessionStorage.getItem("tap"));
  const isRepeat = last && Math.abs(tap.time - last.time) < 900 && Math.hypot(tap.x - last.x, tap.y - last.y) < 30;
  if (isRepeat) event.preventDefault();
  else sessionStorage.setItem("tap", JSON.stringify(tap));
});
addEventListener("pageshow", () => document.body.classList.remove("busy"));

// Older phones have no AbortSignal.timeout, and would wait for ever on a silent link.
function patience(ms) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), ms);
  return controller.signal;
}

// Asks again and again while the page is in sight, and says so when the trap does not answer.
function keepAsking(path, pauseMs, onAnswer, onSilence = () => {}) {
  async function ask() {
    try {
      if (document.hidden) return;
      const answer = await fetch(path, { signal: patience(15000) })
        .then((response) => (response.ok ? response.json() : null))
        .catch(() => null);
      document.getElementById("offline").hidden = Boolean(answer);
      answer ? onAnswer(answer) : onSilence();
    } finally {
      setTimeout(ask, pauseMs);
    }
  }
  ask();
}
