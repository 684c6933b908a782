// An answer changes only by a deliberate act on an item that the person can see.
// This file knows what is in view, and what has only just come into it.

const SETTLING_MS = 600;
// The second half of a double tap would land on whatever the first half put under the finger.
const shield = element("div", { id: "shield", hidden: true, onpointerdown: () => settle(settlingKey), onmousedown: (event) => event.preventDefault() });
let pressedKey = null; // the key whose press is being handled, if a key's is
let settlingKey = null; // the key that changed the view, for as long as pressing it again is a slip
let settlingTimer;

function settle(key = pressedKey) {
  [shield.hidden, settlingKey] = [false, key];
  clearTimeout(settlingTimer);
  settlingTimer = setTimeout(() => ([shield.hidden, settlingKey] = [true, null]), SETTLING_MS);
}

addEventListener("pointerdown", () => (pressedKey = null), true);
addEventListener("input", () => (settlingKey = null), true);
addEventListener("keydown", (event) => {
  pressedKey = event.key;
  // In a text box a second press is no slip, but a doubled letter or another Backspace.
  const isWriting = event.target.matches("textarea") && event.key !== "Enter";
  if (event.key === settlingKey && !isWriting) {
    event.preventDefault();
    event.stopPropagation();
    settle();
  } else if (!["Control", "Meta", "Shift"].includes(event.key)) settlingKey = null;
}, true);

const topOfView = () => document.querySelector("header").getBoundingClientRect().bottom;

// How much of a node is in view below the header, as a share of what could be.
function shareInView(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  return (Math.min(bottom, innerHeight) - Math.max(top, topOfView())) / Math.min(height, innerHeight - topOfView());
}

// The sentence that is judged, and the controls that judge it.
const fieldsOf = (card) => card.querySelector(".fields");
const isInSight = (card) => shareInView(fieldsOf(card)) > 0.95;

function reveal(card) {
  for (const node of [card, fieldsOf(card)]) node.scrollIntoView({ block: "nearest" });
}
