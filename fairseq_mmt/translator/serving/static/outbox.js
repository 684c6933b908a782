// Edits on their way to the server. Each stays in the browser's storage until it is on disk there.
import { call } from "./server.js";

const PREFIX = "unsaved ";
const AUTHOR = crypto.getRandomValues(new Uint32Array(4)).join("-");
const RETRY_MS = 1500;
// By the row's path: {change, theirs?, error?}. `theirs` is the row as another tab left it.
const drafts = new Map();
const sending = new Map();
// What earlier tabs left unsent, as [path, change]. Two may have left something for one row.
let leftovers = [];
export const outbox = new EventTarget();

const pathOf = (review, row) => `reviews/${review}/rows/${row}`;
const keyOf = (path, { author }) => `${PREFIX}${path} ${author}`;
export const draftOf = (review, row) => drafts.get(pathOf(review, row));
export const draftsOf = (review) => [...drafts].filter(([path]) => path.startsWith(pathOf(review, ""))).map(([, draft]) => draft);
export const allSent = () => Promise.all(sending.values());

export function save(review, row, { text, is_accepted }) {
  const earlier = draftOf(review, row.id);
  const seen = earlier?.change ?? { revision: row.revision, picture: row.picture, author: AUTHOR };
  keep(pathOf(review, row.id), { change: { ...seen, text, is_accepted }, theirs: earlier?.theirs });
}

export function settle(review, row, keepsMine) {
  const path = pathOf(review, row.id);
  const { change, theirs } = drafts.get(path);
  if (keepsMine) return keep(path, { change: { ...change, revision: theirs.revision, picture: row.picture } });
  drop(path);
  tell(path);
}

export function resumeSaving() {
  const entries = stored((storage) => Object.entries(storage)) ?? [];
  leftovers = entries.filter(([key]) => key.startsWith(PREFIX)).map(([key, value]) => [key.split(" ")[1], JSON.parse(value)]);
  takeLeftovers();
}

function takeLeftovers() {
  for (const [path, change] of leftovers.splice(0)) {
    if (drafts.has(path)) leftovers.push([path, change]);
    else keep(path, { change });
  }
}

let hasStorage = true;
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    hasStorage = false; // it is full, or switched off
  }
}
addEventListener("beforeunload", (event) => hasStorage || !drafts.size || event.preventDefault());

function keep(path, draft) {
  drafts.set(path, draft);
  stored((storage) => storage.setItem(keyOf(path, draft.change), JSON.stringify(draft.change)));
  tell(path);
  deliver(path);
}

function drop(path) {
  const { change } = drafts.get(path);
  const key = keyOf(path, change);
  stored((storage) => storage.getItem(key) === JSON.stringify(change) && storage.removeItem(key));
  drafts.delete(path);
  takeLeftovers();
}

const tell = (path, row) => outbox.dispatchEvent(new CustomEvent("change", { detail: { id: path.split("/").at(-1), row } }));

// One request a row at a time, so that an earlier keystroke cannot overtake a later one.
function deliver(path) {
  if (sending.has(path) || !drafts.has(path) || drafts.get(path).theirs) return;
  sending.set(path, sendAll(path).finally(() => sending.delete(path)));
}

async function sendAll(path) {
  for (let draft; (draft = drafts.get(path)); ) {
    try {
      const row = await call("PUT", path, draft.change);
      if (drafts.get(path) === draft) drop(path);
      tell(path, row);
    } catch (error) {
      const theirs = error.status === 409 ? error.answer : undefined;
      Object.assign(drafts.get(path), theirs ? { theirs, error: undefined } : { error: error.message });
      tell(path, theirs);
      if (!(error.status < 500)) setTimeout(deliver, RETRY_MS, path);
      if (!(error.status < 500) || theirs || drafts.get(path) === draft) return;
    }
  }
}
