// Shows what changed a translation's words, and the senses that an ambiguous word could have.
import { button, make } from "./dom.js";
import { about, sentence } from "./server.js";

const CAUSES = { picture: "The picture", sentence: "The sentence", glossary: "The glossary", gender: "The gender" };
const inTarget = (tag, text) => make(tag, { lang: about.target.code, dir: "auto" }, text);

export const noteLine = (text, kind = "") => make("p", { className: `note ${kind}` }, sentence(text));

export function changeLine({ word, chosen, instead_of, reason }) {
  const parts = chosen
    ? [" chose ", inTarget("strong", chosen), word && ` for “${word}”`, instead_of && ", not "]
    : [" left out "];
  const other = instead_of && inTarget("span", instead_of);
  return make("p", { className: "change" }, CAUSES[reason] ?? "The translator", ...parts, other);
}

// The text, with a mark on each of these words wherever it stands. An ending counts with its word.
export function marked(text, words) {
  const choices = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  if (!choices.length) return [text];
  const parts = text.split(new RegExp(`(?<!\\p{L})((?:${choices.join("|")})\\p{L}{0,2})(?!\\p{L})`, "iu"));
  return parts.map((part, at) => (at % 2 ? make("mark", {}, part) : part));
}

// `terms` are those that the user has taken, by position. `take` gets them with one more.
export function senseGroups(ambiguous, terms, take) {
  return ambiguous.map(({ word, position, chosen, senses }) => {
    const options = senses.map(({ translation, score, meaning }) => {
      const option = button(inTarget("strong", translation), "sense", () => take({ ...terms, [position]: translation }));
      option.ariaPressed = String(translation === (terms[position] ?? chosen));
      option.dataset.sense = `${position} ${translation}`;
      option.style.setProperty("--share", score);
      const share = score < 0.01 ? "<1%" : `${Math.round(100 * score)}%`;
      option.append(make("span", { className: "meaning", title: meaning }, meaning), make("span", { className: "share" }, share));
      return option;
    });
    const title = `Senses of “${word}”`;
    return make("div", { role: "group", ariaLabel: title, className: "senses" }, make("p", { className: "label" }, title), ...options);
  });
}

// A list that is drawn again keeps the keyboard's place in it.
export function redraw(holder, nodes) {
  const sense = holder.contains(document.activeElement) && document.activeElement.dataset.sense;
  holder.replaceChildren(...nodes);
  if (sense) [...holder.querySelectorAll(".sense")].find((each) => each.dataset.sense === sense)?.focus();
}
