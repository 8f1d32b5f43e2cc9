// Sends a name or an undo without leaving the page, and brings the page's live parts up to date.
// It tells the page's own script with the events "updated", and "named" once a name is stored.
"use strict";
const bar = document.getElementById("bar");
const byId = (id) => document.getElementById(id);
const liveParts = (page) => [...page.querySelectorAll("[data-live]")];
// As the trap last sent them.
const sent = new Map(liveParts(document).map((part) => [part.id, part.outerHTML]));
let asked = 0;
// Whether somebody is in the middle of something, which must not change under their finger.
let isOccupied = () => false;

// Offers Yes and No if the trap proposes one name for all of these captions.
function offerFor(captions) {
  const proposals = new Set(captions.map((one) => one.dataset.proposal));
  const [proposal] = proposals.size === 1 ? proposals : [];
  const isDebris = proposal === "debris";
  Object.assign(byId("confirm"), { hidden: !proposal, value: proposal, textContent: `Yes, ${isDebris ? "no insect" : proposal}` });
  Object.assign(byId("reject"), { hidden: !proposal, value: proposal, textContent: "No" });
  byId("skip").hidden = captions.length > 0 && captions.every((one) => one.matches(".judged")) && !proposal;
  byId("take-back").hidden = !byId("skip").hidden;
  if (proposal) bar.querySelector(".choices").scrollLeft = 0;
}

// Sends a form's fields, if any. `mayWait` drops the answer if somebody has become occupied.
async function update(body, mayWait = false) {
  const number = ++asked;
  const response = await fetch(location.href, { method: body ? "post" : "get", body, signal: patience(60000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (number !== asked || (mayWait && isOccupied())) return;
  if (new URL(response.url).pathname !== location.pathname) return location.replace(response.url);
  if (!page.getElementById("bar")) return say(page.querySelector("[role=alert]")?.textContent ?? "The trap gave no page.");
  // The trap has restarted, and so has sorted the pictures anew.
  if (String(liveParts(page).map(({ id }) => id)) !== String([...sent.keys()])) return location.reload();
  for (const part of liveParts(page)) {
    const isNews = part.dataset.live === "always" ? body : sent.get(part.id) !== part.outerHTML;
    sent.set(part.id, part.outerHTML);
    if (isNews) byId(part.id).replaceWith(part.cloneNode(true));
  }
  if (body && response.ok && !body.has("undo")) {
    bar.querySelector("details").open = false;
    byId("naming").new_label.value = "";
    byId("naming").elements.role.value = "unspecified";
    dispatchEvent(new Event("named"));
  }
  dispatchEvent(new Event("updated"));
}

function say(trouble) {
  byId("answers").replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: trouble }));
}

bar.addEventListener("submit", async (event) => {
  event.preventDefault();
  event.stopPropagation();
  if (document.body.classList.contains("busy")) return;
  const body = new URLSearchParams(new FormData(event.target));
  if (event.submitter?.name) {
    body.set(event.submitter.name, event.submitter.value);
    // The role belongs to the name that was typed.
    body.delete("role");
  }
  document.body.classList.add("busy");
  await update(body).catch(() => say("The trap does not answer, so this may not be saved. Try again."));
  document.body.classList.remove("busy");
});
bar.querySelector("details").addEventListener("toggle", ({ target }) => target.open && byId("naming").new_label.focus());
byId("answers").parentNode.addEventListener("click", () => byId("answers").replaceChildren());

// Going back may show a page that the browser has kept as it was.
addEventListener("pageshow", ({ persisted }) => persisted && update().catch(() => {}));

// Shows what colleagues and the trap do meanwhile.
function followTheTrap() {
  let shown = null;
  keepAsking("/review/stamp", 3000, ({ stamp }) => {
    if (stamp === shown || isOccupied() || document.body.classList.contains("busy")) return;
    shown = stamp;
    update(null, true).catch(() => (shown = null));
  });
}

// The browser's own way back keeps the place and the zoom.
byId("back")?.addEventListener("click", (event) => {
  const from = document.referrer.startsWith(location.origin) && new URL(document.referrer).pathname;
  const to = new URL(event.currentTarget.href);
  if (!from || history.length < 2) return;
  event.preventDefault();
  if (to.pathname === "/" || from === to.pathname) history.back();
  else location.replace(to);
});
