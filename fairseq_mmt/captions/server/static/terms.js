// The glossary's dialog. A corrected row suggests the entry.
import { button, make, one, openForm, say, toast } from "./dom.js";
import { call, download } from "./server.js";

const dialog = one("#terms-dialog");
const wordsOf = (text = "") => text.match(/[\p{L}\p{M}\p{N}]+(?:-[\p{L}\p{M}\p{N}]+)*/gu) ?? [];
const showError = (error) => say(one("[role=alert]", dialog), error.message);

export function openTerms(row) {
  const fields = openForm(dialog, async ({ source, target, by_picture }) => {
    await call("POST", "terms", { source: source.value, target: target.value, is_binding: !by_picture.checked });
    toast(`Added to the glossary: ${source.value} → ${target.value}`);
  });
  [fields.source.value, fields.target.value] = row ? suggestion(row) : ["", ""];
  fields.by_picture.checked = false;
  one("datalist", dialog).replaceChildren(...[...new Set(wordsOf(row?.fields.caption))].map((word) => new Option(word)));
  one("#terms-download").onclick = () => download("terms/table").catch(showError);
  call("GET", "terms").then(list, showError);
}

// The longest new word, since its article and adjective change with it. Which word of the caption
// it translates is known only where the translator has named that word's senses.
function suggestion({ text, made }) {
  const [before, after] = [wordsOf(made.text), wordsOf(text)];
  const [added = ""] = after.filter((word) => !before.includes(word)).sort((a, b) => b.length - a.length);
  const isGone = ({ chosen }) => before.some((word) => word.startsWith(chosen) && !after.includes(word));
  const replaced = [...(made.changes ?? []), ...(made.ambiguous ?? [])].find(isGone);
  return [replaced?.word ?? "", added];
}

function list(entries) {
  const item = (entry) => {
    const remover = button("Remove", "link", () => call("POST", "terms/remove", entry).then(list, showError));
    remover.ariaLabel = `Remove ${entry.source}, ${entry.target}`;
    const text = `${entry.source} → ${entry.target}${entry.is_binding ? "" : " (by the picture)"}`;
    return make("li", { className: "spread" }, make("span", { dir: "auto" }, text), remover);
  };
  one("ul", dialog).replaceChildren(...entries.map(item));
}
