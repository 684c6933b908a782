// The keyboard. A control names its key in aria-keyshortcuts, and the dialog "Keys" lists them all.
import { isPlainEnter, one } from "./dom.js";
import { shownList } from "./review.js";
import { about } from "./server.js";
import { openTerms } from "./terms.js";

const ARROWS = { ArrowDown: 1, ArrowUp: -1 };

export function startKeys() {
  one("#open-keys").onclick = () => one("#keys-dialog").showModal();
  addEventListener("keydown", (event) => {
    if (one("dialog[open]") || event.isComposing || event.defaultPrevented) return;
    const list = shownList();
    const action = (list && inReview(event, list)) || anywhere(event);
    if (!action) return;
    event.preventDefault();
    action();
    // No key changes a row out of sight.
    if (list?.current) document.activeElement.scrollIntoView({ block: "nearest" });
  });
}

const isField = (target) => target.matches("textarea, input:not([type=file])");
const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
// A keyboard for another script has its letters where a Latin one has.
const letterOf = ({ key, code }) => (/^[^\0-\x7f]$/.test(key) && code.startsWith("Key") ? code.slice(3) : key).toLowerCase();

function inReview(event, list) {
  const { key, target } = event;
  const [view, arrow, letter] = [list.current, ARROWS[key], letterOf(event)];
  const move = (by, part) => () => list.step(by)?.focus(part);
  if (target.matches("input")) return (key === "Enter" || arrow === 1) && move(0, "node");
  if ((event.ctrlKey || event.metaKey) && !event.altKey && (letter === "z" || (letter === "y" && event.ctrlKey))) {
    return () => view?.undo(letter === "y" || event.shiftKey);
  }
  if (target === view?.box) {
    // A key that is held down must not accept rows unseen.
    if (isPlainEnter(event)) return () => !event.repeat && view.accept(true) && move(1, "box")();
    if (key === "Escape") return () => view.focus("node");
    return event.altKey && arrow && move(arrow, "box");
  }
  if (hasModifier(event)) return undefined;
  if (target === view?.node && (arrow || key === "Enter")) return arrow ? move(arrow, "node") : () => view.focus("box");
  return {
    j: move(1, "node"),
    k: move(-1, "node"),
    e: move(0, "box"),
    g: () => about.has_glossary && openTerms(view?.row),
  }[letter];
}

function anywhere(event) {
  const { key, target } = event;
  if (isField(target)) return key === "Escape" && !(target.type === "search" && target.value) && (() => target.blur());
  if (hasModifier(event)) return undefined;
  // In a list, only the controls of the item with the focus count.
  const isUsable = (node) => node.checkVisibility() && !node.disabled && [null, target.closest("li")].includes(node.closest("li"));
  const usable = (selector) => [...document.querySelectorAll(selector)].filter(isUsable);
  const senses = usable(".others summary, .sense");
  if (ARROWS[key] && senses.includes(target)) return () => senses[senses.indexOf(target) + ARROWS[key]]?.focus();
  const [reviews, step] = [[...document.querySelectorAll("#shelf:not([hidden]) li a")], { j: 1, k: -1 }[letterOf(event)]];
  if (step) return () => reviews[Math.max(0, reviews.indexOf(target) + step)]?.focus();
  const isPressed = (node) => node.ariaKeyShortcuts.toLowerCase() === letterOf(event);
  const control = usable("[aria-keyshortcuts]").find(isPressed);
  if (!control) return letterOf(event) === "s" && senses.length > 0 && (() => senses[0].focus());
  if (isField(control)) return () => (control.focus(), control.type === "search" && control.select());
  return () => {
    if (event.repeat) return;
    if (control.matches("summary")) control.focus();
    control.click();
  };
}
