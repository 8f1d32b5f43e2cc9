// Giving the date on which a card was hung also chooses the answer that it belongs to.
"use strict";
const answer = document.getElementById("answer").elements;
answer.hung?.addEventListener("input", () => (answer.card.value = "hung-on"));
