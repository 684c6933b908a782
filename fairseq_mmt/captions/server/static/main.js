// Starts the page, and shows the screen that the address names.
import { complain, one, toast } from "./dom.js";
import { startKeys } from "./keys.js";
import { resumeSaving } from "./outbox.js";
import { closeReview, openReview } from "./review.js";
import { about, call } from "./server.js";
import { showShelf } from "./shelf.js";
import { startTry } from "./try.js";

function route() {
  const [, tab = "try", id] = /^#(review)(?:\/(\w+))?$/.exec(location.hash) ?? [];
  const screen = tab === "try" ? "try" : id ? "review" : "shelf";
  for (const dialog of document.querySelectorAll("dialog[open]:not(#key-dialog)")) dialog.close();
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== screen;
  for (const link of document.querySelectorAll(".top a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  document.title = `${tab === "try" ? "Try" : "Review"} · fairseq-mmt`;
  closeReview();
  if (one("#toast button")) toast(""); // what it would undo is no longer on the screen
  if (screen === "try") one("#try-caption").focus({ preventScroll: true });
  if (screen === "shelf") showShelf().catch(complain);
  if (screen === "review") openReview(id);
}

addEventListener("click", ({ target }) => target.closest("[data-close]")?.closest("dialog").close());
try {
  Object.assign(about, await call("GET", "about"));
  one("#pair").textContent = `${about.source.name} → ${about.target.name}`;
  startTry();
  startKeys();
  resumeSaving();
  addEventListener("hashchange", route);
  route();
} catch (error) {
  complain(error);
}
