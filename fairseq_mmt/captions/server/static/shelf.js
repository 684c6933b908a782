// The list of reviews, and the place where a new one starts.
import { ask, button, complain, make, one, takeDrops } from "./dom.js";
import { addFiles } from "./files.js";
import { call } from "./server.js";
import { checked, droppedFiles, onChosen } from "./upload.js";

takeDrops(one("#shelf"), one("#shelf-drop"), (dropped) => start(droppedFiles(dropped)).catch(complain));
onChosen(one("#shelf-drop"), (files) => start(files).catch(complain));

export async function showShelf() {
  const reviews = await call("GET", "reviews");
  one("#shelf-title").hidden = one("#shelf-list").hidden = !reviews.length;
  one("#shelf-list").replaceChildren(...reviews.map(item));
}

function item(review) {
  const when = new Date(1000 * review.changed).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const about = make("p", { className: "quiet" }, [review.path ?? "Uploaded", when].join(" · "));
  const remover = button("Delete", "small", () => remove(review).catch(complain), "Delete");
  remover.ariaLabel = `Delete ${review.name}`;
  return make("li", { className: "spread" }, make("div", {}, make("a", { href: `#review/${review.id}` }, review.name), about), remover);
}

async function remove({ id, name }) {
  const question = `Delete the review of ${name}, with all its edits? Your original files stay.`;
  if ((await ask(question, "Keep it", "Delete")) !== "Delete") return;
  await call("DELETE", `reviews/${id}`);
  await showShelf();
}

async function start(coming) {
  const files = checked(await coming);
  // The same folder, whatever its table is now called, or the same table from inside it.
  const dropped = new Set(files.map(({ name }) => name.split("/")[0]));
  const isOfThese = ({ name, path }) => !path && name.split("/").some((part) => dropped.has(part));
  let review = (await call("GET", "reviews")).find(isOfThese);
  if (review) {
    const question = `You have a review of ${review.name}. Go on with it, with these files and your edits?`;
    const answer = await ask(question, "Start a new review", "Go on with it");
    if (!answer) return;
    if (answer !== "Go on with it") review = undefined;
  }
  await addFiles((review ?? (await call("POST", "reviews"))).id, files);
}
