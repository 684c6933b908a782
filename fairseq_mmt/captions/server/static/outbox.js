// Edits on their way to the server. Each stays in the browser's storage until it is on disk there.
import { call, sendAndLeave } from "./server.js";

const PREFIX = "unsaved ";
const AUTHOR = crypto.getRandomValues(new Uint32Array(4)).join("-");
const RETRY_MS = 1500;
// By the row's path: {change, theirs?, error?}. `theirs` is the row as another tab left it.
const drafts = new Map();
const sending = new Map();
let lastSequence = 0;
export const outbox = new EventTarget();

const pathOf = (review, row) => `reviews/${review}/rows/${row}`;
const keyOf = (path, { author }) => `${PREFIX}${path} ${author}`;
export const draftOf = (review, row) => drafts.get(pathOf(review, row));

// As drafts, of this tab and of all others, open or closed.
export function unsavedIn(review) {
  const all = [...drafts, ...ofOtherTabs().map(([path, change]) => [path, { change }])];
  return all.filter(([path]) => path.startsWith(pathOf(review, ""))).map(([, draft]) => draft);
}

export async function allSent() {
  for (const path of drafts.keys()) deliver(path);
  await forwarding;
  await Promise.all([...sending.values(), forward()]);
}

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
  forward();
  // A closing tab cannot wait for its turn, and such a request outlives it.
  addEventListener("pagehide", sendAtOnce);
  document.addEventListener("visibilitychange", () => document.hidden && sendAtOnce());
  // A clash that several tabs show is settled in any one of them.
  addEventListener("storage", ({ key }) => {
    const [path] = [...drafts].find(([path, { change, theirs }]) => theirs && key === keyOf(path, change)) ?? [];
    if (drafts.delete(path)) tell(path);
  });
}

function sendAtOnce() {
  for (const [path, { change, theirs }] of drafts) {
    if (!theirs) sendAndLeave("PUT", path, change);
  }
}

// As [path, change]. Two tabs may have left something for one row.
function ofOtherTabs() {
  const entries = stored((storage) => Object.entries(storage)) ?? [];
  const changes = entries.filter(([key]) => key.startsWith(PREFIX)).map(([key, value]) => [key.split(" ")[1], JSON.parse(value)]);
  return changes.filter(([path, { author }]) => drafts.get(path)?.change.author !== author);
}

// Sends what other tabs have not got onto the disk, since they may have been closed.
let forwarding;
export const forward = () => (forwarding ??= forwardAll().finally(() => (forwarding = undefined)));

async function forwardAll() {
  for (const [path, change] of ofOtherTabs()) {
    try {
      const row = await call("PUT", path, change);
      forget(path, change);
      tell(path, row);
    } catch (error) {
      if (!(error.status < 500)) return;
      // It was refused, and a person must see that. The row shows one draft at a time.
      if (drafts.has(path) || !isStored(path, change)) continue;
      drafts.set(path, { change, ...refusalOf(error) });
      tell(path, drafts.get(path).theirs);
    }
  }
}

const refusalOf = (error) => (error.status === 409 ? { theirs: error.answer, error: undefined } : { error: error.message });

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
  // The server passes over a change that reaches it after a later one of its author.
  draft.change.sequence = lastSequence = Math.max(Date.now(), lastSequence + 1, (draft.change.sequence ?? 0) + 1);
  drafts.set(path, draft);
  stored((storage) => storage.setItem(keyOf(path, draft.change), JSON.stringify(draft.change)));
  tell(path);
  deliver(path);
}

function drop(path) {
  forget(path, drafts.get(path).change);
  drafts.delete(path);
}

const isStored = (path, change) => stored((storage) => storage.getItem(keyOf(path, change))) === JSON.stringify(change);
const forget = (path, change) => isStored(path, change) && stored((storage) => storage.removeItem(keyOf(path, change)));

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
      if (!drafts.has(path)) return;
      const { theirs } = Object.assign(drafts.get(path), refusalOf(error));
      tell(path, theirs);
      if (!(error.status < 500)) setTimeout(deliver, RETRY_MS, path);
      if (!(error.status < 500) || theirs || drafts.get(path) === draft) return;
    }
  }
}
