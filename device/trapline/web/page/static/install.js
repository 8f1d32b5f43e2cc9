// The live view, its focus meter and the checks.
"use strict";
{
  const element = (id) => document.getElementById(id);
  const LOOKS = { pass: "good", fail: "bad", skipped: "warn" };
  const LIVE_S = 6;
  let latest = null;
  let isEnlarged = false;
  let best = 0;

  function showPicture() {
    element("viewer").hidden = !latest.picture;
    if (latest.picture) element("viewer").firstChild.src = isEnlarged ? latest.detail : latest.picture;
  }

  function age({ picture, is_camera, age_s, checks }) {
    if (!picture) return checks.some(({ name }) => name === "camera") ? "No picture." : "Starting the camera...";
    if (!is_camera) return "The source's latest photo.";
    return age_s < LIVE_S ? "Live." : `Not live: ${Math.round(age_s)} s old.`;
  }

  function showVerdict(look, text) {
    Object.assign(element("verdict"), { className: `notice ${look}`, textContent: text });
  }

  function showChecks(checks) {
    const rows = [...element("checks").rows];
    for (const row of rows) {
      const check = checks.find(({ name }) => name === row.dataset.name);
      Object.assign(row.querySelector(".badge"), {
        className: `badge ${LOOKS[check?.result] ?? ""}`,
        textContent: check?.result.toUpperCase() ?? "...",
      });
      row.querySelector(".detail").textContent = check?.detail ?? "";
      Object.assign(row.querySelector(".remedy"), { hidden: !check?.remedy, textContent: check?.remedy ?? "" });
    }
    const named = (wanted) => checks.filter(({ result }) => result === wanted).map(({ name }) => name).join(", ");
    if (named("fail")) showVerdict("bad", `Failed: ${named("fail")}`);
    else if (checks.length < rows.length) showVerdict("warn", "Checking...");
    else if (named("skipped")) showVerdict("warn", `Not checked: ${named("skipped")}. The rest pass.`);
    else showVerdict("good", "Everything passes.");
  }

  function show(answer) {
    latest = answer;
    best = Math.max(best, answer.focus ?? 0);
    showPicture();
    showChecks(answer.checks);
    element("age").textContent = age(answer);
    element("focus").textContent = answer.focus?.toFixed(2) ?? "-";
    element("best").textContent = best ? `best so far ${best.toFixed(2)}` : "";
    document.querySelector("meter").value = answer.focus ?? 0;
  }

  element("viewer").onclick = () => {
    isEnlarged = !isEnlarged;
    showPicture();
  };
  keepAsking("/install/live", 600, show, () => show({ checks: [] }));
}
