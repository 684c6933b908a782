// Adds files to a review, and lets the user say which of them hold what.
import { complain, make, one, openForm, say, toast } from "./dom.js";
import { call, sentence } from "./server.js";
import { checked, onChosen, upload } from "./upload.js";

const dialog = one("#files-dialog");
const fields = one("form", dialog).elements;
const inDialog = (message) => sentence(message).replace(/ under Files\.$/, " here.");
const tickedColumns = () => [...dialog.querySelectorAll("#text-columns :checked")].map(({ value }) => value);

export async function addFiles(review, coming) {
  const files = checked(await coming);
  const { places, choices, remarks, question } = await call("POST", `reviews/${review}/arrivals`, files.map(({ name }) => name));
  await upload(review, files.map(({ file }, at) => ({ name: places[at], file })));
  const { problem } = await call("PUT", `reviews/${review}/choices`, choices);
  dialog.close();
  if (location.hash !== `#review/${review}`) {
    location.hash = `review/${review}`;
    await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
  }
  toast(remarks.join(" "), { stays: true });
  if (question || problem) await openFiles(review, question || problem);
}

// `question` is why the dialog opens by itself.
export async function openFiles(review, question = "") {
  const { inputs, folders, choices } = await call("GET", `reviews/${review}/choices`);
  const option = (path) => new Option(path === "." ? "the uploaded files" : path, path);
  fields.input.replaceChildren(...[...new Set([...inputs, choices.input].filter(Boolean))].map(option));
  fields.images.replaceChildren(new Option("the folder of the captions", ""), ...folders.map(option));
  for (const name of ["input", "images"]) fields[name].value = choices[name] ?? "";
  await offerColumns(review, choices);
  fields.input.onchange = fields.sheet.onchange = () => offerColumns(review, chosen()).catch(showError);
  onChosen(dialog, (files) => addFiles(review, files).catch(showError));
  say(one("#files-question"), inDialog(question));
  openForm(dialog, async () => {
    await offering;
    const { problem } = await call("PUT", `reviews/${review}/choices`, chosen());
    say(one("#files-question"), "");
    if (problem) throw new Error(inDialog(problem));
  });
}

const showError = (error) => (dialog.open ? say(one("[role=alert]", dialog), error.message) : complain(error));

function chosen() {
  const names = ["input", "images", "image_column", "sheet"];
  return { ...Object.fromEntries(names.map((name) => [name, fields[name].value || null])), text_column: tickedColumns() };
}

// Lists the sheets and columns of the file that is selected, and keeps those choices that it has.
let offering;
async function offerColumns(review, choices) {
  const query = new URLSearchParams({ input: fields.input.value, sheet: choices.sheet ?? "" });
  const asked = (offering = fields.input.value ? call("GET", `reviews/${review}/columns?${query}`) : {});
  const { sheets = [], columns = [] } = await asked;
  if (asked !== offering) return;
  const names = columns.map(({ name }) => name);
  fill(fields.sheet, "all that have captions", sheets.length > 1 ? sheets : [], choices.sheet);
  fill(fields.image_column, "found by itself", names, choices.image_column);
  const kept = names.filter((name) => choices.text_column?.includes(name));
  const usual = columns.filter((column) => column.is_usual).map(({ name }) => name);
  const ticked = kept.length ? kept : usual.length === 1 ? usual : [];
  const item = ({ name, example }) =>
    make(
      "label",
      { className: "tick" },
      make("input", { type: "checkbox", value: name, checked: ticked.includes(name) }),
      make("strong", { dir: "auto" }, name),
      " ",
      make("span", { className: "quiet", dir: "auto" }, example),
    );
  one("#text-columns div").replaceChildren(...columns.map(item));
  one("#text-columns").hidden = !columns.length;
}

function fill(select, usual, names, name) {
  select.replaceChildren(new Option(usual, ""), ...names.map((text) => new Option(text, text)));
  select.value = names.includes(name) ? name : "";
  select.closest("label").hidden = !names.length;
}
