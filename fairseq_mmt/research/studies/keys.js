// The keyboard. A key answers only the framed card, and a key that scrolls answers nothing.

// Inside a radio button or a slider, the browser would take these as a change of the answer.
const SCROLLING_KEYS = { ArrowUp: () => -40, ArrowDown: () => 40, PageUp: () => -0.8 * innerHeight, PageDown: () => 0.8 * innerHeight };
const SIDEWAYS_KEYS = { ArrowLeft: -1, ArrowRight: 1 };

// The first press brings a card that is out of sight into view, and does no more.
function mayAnswer(event) {
  if (isInSight(current)) return true;
  event.preventDefault();
  reveal(current);
  settle();
  return false;
}

function chooseByNumber(event) {
  const hasTextBox = current.querySelector("textarea");
  // Where there is a box to write in, a digit may be the start of a sentence.
  if (event.repeat || (hasTextBox && !event.target.matches("input"))) return;
  const option = current.querySelectorAll("fieldset:not([hidden]) input")[event.key - 1];
  if (!option || !mayAnswer(event)) return;
  option.click();
  const [all, at] = [cards(), cards().indexOf(current)];
  const next = [...all.slice(at + 1), ...all.slice(0, at)].find((card) => lack(numberOf(card)));
  if (next) goTo(next);
  else (hasTextBox ? option : current).focus({ preventScroll: true });
  if (next || option.type === "checkbox") settle();
}

function moveSlider(event, range) {
  if (!mayAnswer(event)) return;
  event.preventDefault();
  const step = SIDEWAYS_KEYS[event.key] * (event.shiftKey ? 10 : 1) * (document.dir === "rtl" ? -1 : 1);
  range.value = Number(range.value) + step;
  range.dispatchEvent(new Event("input"));
}

document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  const hasModifier = event.ctrlKey || event.metaKey;
  const isTyping = target.matches("textarea");
  if (key === "Enter" && (hasModifier || !isTyping)) {
    if (!event.repeat && !hasModifier && target.matches("button")) return;
    event.preventDefault();
    return event.repeat || advance();
  }
  if (event.repeat && key === " " && target.matches("button, input")) return event.preventDefault();
  if (isTyping || !current) return;
  if (key in SCROLLING_KEYS && target.matches("input")) {
    event.preventDefault();
    return scrollBy(0, SCROLLING_KEYS[key]());
  }
  if (hasModifier || event.altKey) return;
  const range = current.querySelector("[type=range]");
  if (/^[1-9]$/.test(key)) chooseByNumber(event);
  else if (key in SIDEWAYS_KEYS && range) moveSlider(event, range);
  else if (target.matches("input") && (key in SIDEWAYS_KEYS || [" ", "Home", "End"].includes(key))) mayAnswer(event);
};
