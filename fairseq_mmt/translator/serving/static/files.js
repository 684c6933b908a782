// Adds files to a review, and lets the user say which of them hold what.
import { complain, one, openForm } from "./dom.js";
import { call, sentence } from "./server.js";
import { checked, onChosen, upload } from "./upload.js";

const dialog = one("#files-dialog");
const folderOf = (name) => name.replace(/\/?[^/]*$/, "");

export async function addFiles(review, coming) {
  let files = checked(await coming);
  const { choices, folders } = await call("GET", `reviews/${review}/choices`);
  // Single files join those of their kind, wherever in the uploaded folder these lie.
  if (choices.input && files.every(({ name }) => !name.includes("/"))) {
    const beside = folders.includes(choices.input) ? choices.input : folderOf(choices.input);
    const placeOf = (file) => (file.type.startsWith("image/") && choices.images) || beside || ".";
    files = files.map(({ name, file }) => ({ name: `${placeOf(file)}/${name}`, file }));
  }
  await upload(review, files);
  await call("PUT", `reviews/${review}/choices`, choices);
  dialog.close();
  location.hash = `review/${review}`;
}

export async function openFiles(review) {
  const { inputs, folders, choices } = await call("GET", `reviews/${review}/choices`);
  const names = ["input", "images", "image_column", "sheet"];
  const fields = openForm(dialog, async (fields) => {
    const chosen = Object.fromEntries(names.map((name) => [name, fields[name].value || null]));
    chosen.text_column = fields.text_column.value.split("\n").filter((line) => line.trim());
    const { problem } = await call("PUT", `reviews/${review}/choices`, chosen);
    if (problem) throw new Error(sentence(problem));
  });
  const option = (path) => new Option(path === "." ? "the uploaded files" : path, path);
  fields.input.replaceChildren(...inputs.map(option));
  fields.images.replaceChildren(new Option("the folder of the captions", ""), ...folders.map(option));
  for (const name of names) fields[name].value = choices[name] ?? "";
  fields.text_column.value = choices.text_column?.join("\n") ?? "";
  onChosen(dialog, (files) => addFiles(review, files).catch((error) => (dialog.close(), complain(error))));
}
