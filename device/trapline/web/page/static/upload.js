// Sends a chosen bundle to the trap, in pieces that are small enough for it to take.
"use strict";
document.getElementById("bundle").addEventListener("change", async ({ target: field }) => {
  const PIECE_BYTES = 190000;
  const [file] = field.files;
  const notice = document.getElementById("uploading");
  const say = (text, mood) => Object.assign(notice, { hidden: false, className: `notice ${mood}`, textContent: text });
  const upload = Math.random();
  if (!file) return;
  field.disabled = true;
  try {
    for (let offset = 0; offset < Math.max(file.size, 1); offset += PIECE_BYTES) {
      say(`Sending the bundle: ${Math.round((100 * offset) / (file.size + 1))}%`, "warn");
      const url = `${field.dataset.url}?${new URLSearchParams({ upload, offset, size: file.size })}`;
      const answer = await fetch(url, { method: "post", body: file.slice(offset, offset + PIECE_BYTES) });
      if (answer.ok) continue;
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      return say(`Not done: ${page.querySelector("[role=alert]")?.textContent ?? answer.statusText}`, "bad");
    }
    location.reload();
  } catch {
    say("The trap does not answer. Choose the file again.", "bad");
  } finally {
    Object.assign(field, { disabled: false, value: "" });
  }
});
