// Shows what changed a translation's words, and the senses that an ambiguous word could have.
import { button, make } from "./dom.js";
import { about, sentence } from "./server.js";

const CAUSES = { picture: "The picture", sentence: "The sentence", glossary: "The glossary", gender: "The gender" };
const inTarget = (tag, text) => make(tag, { lang: about.target.code, dir: "auto" }, text);

export const noteLine = (text, kind = "") => make("p", { className: `note ${kind}` }, sentence(text));

function changeLine({ word, chosen, instead_of, reason }) {
  const parts = chosen
    ? [" chose ", inTarget("strong", chosen), word && ` for “${word}”`, instead_of && ", not "]
    : [" left out "];
  const other = instead_of && inTarget("span", instead_of);
  return make("p", { className: "change" }, CAUSES[reason] ?? "The translator", ...parts, other);
}

// A word that is repeated has one line.
export const changeLines = (changes) => [...new Map(changes.map(changeLine).map((line) => [line.textContent, line])).values()];

// The text, with a mark on each of these words wherever it stands. An ending counts with its word.
export function marked(text, words) {
  const choices = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  if (!choices.length) return [text];
  const parts = text.split(new RegExp(`(?<!\\p{L})((?:${choices.join("|")})\\p{L}{0,2})(?!\\p{L})`, "iu"));
  return parts.map((part, at) => (at % 2 ? make("mark", {}, part) : part));
}

// `terms` are those that the user has taken, by position. `take` gets them with one word's more.
// `latest` are the words of the translation that is shown, where a plural has followed its singular.
export function senseGroups(ambiguous, terms, take, latest = []) {
  const termOf = ({ position, chosen }) => terms[position] ?? latest.find((now) => now.position === position)?.chosen ?? chosen;
  const repeatsOf = ({ word }) => ambiguous.filter((other) => other.word.toLowerCase() === word.toLowerCase());
  // Repeats change together, unless the translator has given them different senses.
  const firsts = ambiguous.filter((first) => first === repeatsOf(first).find(({ chosen }) => chosen === first.chosen));
  return firsts.map((first) => {
    const { word, position, senses } = first;
    const withTerm = (term) => repeatsOf(first).map((repeat) => [repeat.position, repeat.chosen === first.chosen ? term : termOf(repeat)]);
    const options = senses.map(({ translation, score, meaning }) => {
      const option = button(inTarget("strong", translation), "sense", () => take({ ...terms, ...Object.fromEntries(withTerm(translation)) }));
      option.ariaPressed = String(translation === termOf(first));
      option.dataset.sense = `${position} ${translation}`;
      option.style.setProperty("--share", score);
      const share = score < 0.01 ? "<1%" : `${Math.round(100 * score)}%`;
      option.append(make("span", { className: "meaning", title: meaning }, meaning), make("span", { className: "share" }, share));
      return option;
    });
    const isSplit = repeatsOf(first).some(({ chosen }) => chosen !== first.chosen);
    const title = `Senses of “${word}”${isSplit ? `, word ${position + 1}` : ""}`;
    return make("div", { role: "group", ariaLabel: title, className: "senses" }, make("p", { className: "label" }, title), ...options);
  });
}

// A list that is drawn again keeps the keyboard's place in it.
export function redraw(holder, nodes) {
  const sense = holder.contains(document.activeElement) && document.activeElement.dataset.sense;
  holder.replaceChildren(...nodes);
  if (sense) [...holder.querySelectorAll(".sense")].find((option) => option.dataset.sense === sense)?.focus();
}
