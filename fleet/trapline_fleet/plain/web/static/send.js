// Sends a card's photos and shows how far it is. They stay chosen, so a failure costs one more tap.
"use strict";
const form = document.getElementById("send");
const notice = document.getElementById("sending");
const submit = form.querySelector(".primary");
const BUSY_TRIES = 20, BUSY_WAIT_MS = 1500;

function say(text, mood) {
  Object.assign(notice, { hidden: false, className: `notice ${mood}`, textContent: text });
  submit.disabled = mood === "warn";
  notice.scrollIntoView({ block: "center" });
}

function send(tries) {
  const request = new XMLHttpRequest();
  request.open("POST", form.action);
  request.upload.onprogress = ({ loaded, total }) =>
    say(loaded < total ? `Sending: ${Math.round((100 * loaded) / total)}%` : "Counting…", "warn");
  request.onerror = () => say("The collector did not take the photos. Check the signal, and tap again.", "bad");
  request.onload = () => {
    // Once the photos are stored, the answer comes from the visit's own page.
    if (request.responseURL !== form.action) return location.assign(request.responseURL);
    if (request.status === 503 && tries > 1) {
      say("Waiting for the collector…", "warn");
      return setTimeout(send, BUSY_WAIT_MS, tries - 1);
    }
    const page = new DOMParser().parseFromString(request.responseText, "text/html");
    say((page.querySelector("[role=alert]") ?? page.body).textContent || request.statusText, "bad");
  };
  request.send(new FormData(form));
}

for (const side of form.querySelectorAll("fieldset")) {
  const fields = [...side.querySelectorAll("input")];
  const keep = (field) => {
    for (const other of fields) if (other !== field) other.value = "";
    side.querySelector("output").value = `✓ ${field?.files[0].name}`;
    side.querySelector(".chosen").hidden = !field;
  };
  const chosen = () => fields.find((field) => field.files.length);
  side.addEventListener("change", ({ target }) => keep(target.files.length ? target : chosen()));
  side.querySelector("button").addEventListener("click", () => keep());
  // On going back, a browser may bring the chosen files back, or leave the button disabled.
  addEventListener("pageshow", () => {
    keep(chosen());
    [notice.hidden, submit.disabled] = [true, false];
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const files = [...form.querySelectorAll("input")].flatMap((field) => [...field.files]);
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (!files.length) return say("Take or choose a photo first.", "bad");
  if (bytes > form.dataset.maxMb * 1e6) return say(form.dataset.tooLarge, "bad");
  say("Sending…", "warn");
  send(BUSY_TRIES);
});
