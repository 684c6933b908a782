// The keyboard in a review. The dialog "Keys" lists the same.
import { isPlainEnter, one } from "./dom.js";
import { FILTERS } from "./rows.js";
import { about } from "./server.js";
import { openTerms } from "./terms.js";

export function onKey(event, list) {
  if (one("dialog[open]") || event.isComposing) return;
  const action = actionOf(event, list);
  if (!action) return;
  event.preventDefault();
  action();
}

function focus(view, part) {
  view?.[part].focus({ preventScroll: true });
  view?.node.scrollIntoView({ block: "nearest" });
}

function actionOf(event, list) {
  const { key, target } = event;
  const view = list.current;
  const move = (by, part) => () => focus(list.step(by), part);
  const arrow = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (target === view?.box) {
    // A key that is held down must not accept rows unseen.
    if (isPlainEnter(event)) return () => !event.repeat && view.accept(true) && move(1, "box")();
    if (key === "Escape") return () => focus(view, "node");
    return event.altKey && arrow && move(arrow, "box");
  }
  if (target.matches("input")) return (key === "Enter" || arrow === 1) && move(0, "node");
  if (event.ctrlKey || event.metaKey || event.altKey) return undefined;
  if (target === view?.node && (arrow || key === "Enter")) return arrow ? move(arrow, "node") : () => focus(view, "box");
  const filter = Object.keys(FILTERS)[Number(key) - 1];
  if (filter) return () => list.choose(filter);
  return {
    j: move(1, "node"),
    k: move(-1, "node"),
    e: move(0, "box"),
    a: () => view?.accept(!view.row.isAccepted),
    s: () => view?.toggleSenses(),
    p: () => view?.enlarge(),
    g: () => about.has_glossary && openTerms(view?.row),
    d: () => one("#open-download").click(),
    "/": () => one("#search").select(),
    "?": () => one("#keys-dialog").showModal(),
  }[key.toLowerCase()];
}
