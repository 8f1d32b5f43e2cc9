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

// The paths whose last request failed, each with its HTTP status or 0, and when one last worked.
const unanswered = new Map();
let lastAnswer = new Date();

// The status is hidden while it cannot be known, so that it never stands beside "does not answer".
function showContact() {
  const [offline, status] = ["offline", "status"].map((id) => document.getElementById(id));
  const then = lastAnswer.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });
  [offline.firstChild.textContent, offline.lastChild.textContent] = [...unanswered.values()].includes(401)
    ? ["This page's link has been replaced.", "Scan the new QR code, which “trapline page” prints."]
    : ["The trap does not answer.", `It last did on ${then}, so what is shown here may be old.`];
  [offline.hidden, status.hidden] = [unanswered.size === 0, unanswered.size > 0];
}

// Asks again and again while the page is in sight, and at once when it comes back into sight.
function keepAsking(path, pauseMs, onAnswer, onSilence = () => {}) {
  let timer = null;
  async function ask() {
    clearTimeout(timer);
    timer = null;
    try {
      if (document.hidden) return;
      const response = await fetch(path, { signal: patience(15000) }).catch(() => null);
      const answer = response?.ok ? await response.json().catch(() => null) : null;
      if (answer) lastAnswer = new Date();
      answer ? unanswered.delete(path) : unanswered.set(path, response?.status ?? 0);
      showContact();
      answer ? onAnswer(answer) : onSilence();
    } finally {
      timer = setTimeout(ask, pauseMs);
    }
  }
  addEventListener("visibilitychange", () => timer && ask());
  ask();
}

// Keeps the status up to date in place. The event "news" says that the page's numbers are old.
{
  const status = document.getElementById("status");
  let shown = null;
  // What a phone showed when it was put away must not greet whoever takes it out.
  addEventListener("visibilitychange", () => document.hidden && (status.hidden = true));
  keepAsking(status.dataset.path, 5000, ({ stamp, notices }) => {
    if (notices !== shown) status.innerHTML = shown = notices;
    if (stamp !== status.dataset.stamp) dispatchEvent(new Event("news"));
  });
}
