// Says when the page was made, and warns once a tab has been left open for long.
"use strict";
{
  const STALE_MINUTES = 5;
  const made = new Date();
  const [age, stale] = ["age", "stale"].map((id) => document.getElementById(id));
  age.querySelector("time").textContent = made.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });
  age.hidden = false;

  function warn() {
    const minutes = Math.floor((Date.now() - made) / 60000);
    const hours = Math.floor(minutes / 60);
    stale.hidden = minutes < STALE_MINUTES;
    stale.querySelector("span").textContent = hours < 2 ? `${minutes} min` : hours < 48 ? `${hours} h` : `${Math.floor(hours / 24)} days`;
  }

  if (stale) {
    setInterval(warn, 10000);
    for (const event of ["pageshow", "visibilitychange"]) addEventListener(event, warn);
  }
}
