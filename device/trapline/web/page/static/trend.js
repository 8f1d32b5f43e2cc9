// Says when the trend is out of date. It is not reloaded, since a note may be half written.
"use strict";
addEventListener("news", () => (document.getElementById("newer").hidden = false));
