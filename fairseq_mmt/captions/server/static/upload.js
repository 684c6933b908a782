// Gathers the files that a user drops or chooses, and sends them. Each is {name, file}.
import { number, toast } from "./dom.js";
import { about, send } from "./server.js";

const SIDE_BY_SIDE = 4;
const LITTER = /(^|\/)(\.|~\$|__MACOSX\/|Thumbs\.db$|desktop\.ini$)/i;

// Entries must be taken while the drop's event lasts.
export function droppedFiles({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? Promise.all(entries.map(filesOf)).then((lists) => lists.flat()) : chosenFiles({ files });
}

export const chosenFiles = ({ files }) => [...files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));

async function filesOf(entry) {
  const name = entry.fullPath.slice(1);
  if (LITTER.test(name)) return [];
  if (entry.isFile) return [{ name, file: await new Promise((...ends) => entry.file(...ends)) }];
  const [reader, files] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    files.push((await Promise.all(some.map(filesOf))).flat());
  }
  return files.flat();
}

export function onChosen(holder, take) {
  for (const input of holder.querySelectorAll("input[type=file]")) {
    input.onchange = () => {
      take(chosenFiles(input));
      input.value = "";
    };
  }
}

// Refuses before anything is sent.
export function checked(all) {
  const files = all.filter(({ name }) => !LITTER.test(name));
  const gibibytes = (bytes) => `${bytes / 2 ** 30} GiB`;
  const names = new Set();
  const fix = "Send fewer or smaller files.";
  for (const { name, file } of files) {
    if (names.has(name)) throw new Error(`Two of these files are named ${name}. Drop their folders.`);
    if (file.size > about.file_bytes) throw new Error(`${name} is over ${gibibytes(about.file_bytes)}, which is the limit. ${fix}`);
    names.add(name);
  }
  if (!files.length) throw new Error("There is no file among these. Choose a table, or a folder with pictures.");
  if (files.length > about.review_files || files.reduce((sum, { file }) => sum + file.size, 0) > about.review_bytes) {
    throw new Error(`A review takes ${number(about.review_files)} files, and ${gibibytes(about.review_bytes)} in all. ${fix}`);
  }
  return files;
}

export async function upload(review, files) {
  const waiting = [...files];
  const holdPage = (event) => event.preventDefault();
  let sent = 0;
  async function sendSome() {
    for (let next; (next = waiting.pop()); sent += 1) {
      toast(`Sending file ${number(sent + 1)} of ${number(files.length)}…`);
      await send("PUT", `reviews/${review}/files?name=${encodeURIComponent(next.name)}`, next.file).catch((error) => {
        waiting.length = 0;
        throw error;
      });
    }
  }
  addEventListener("beforeunload", holdPage);
  const ends = await Promise.allSettled(Array.from({ length: SIDE_BY_SIDE }, sendSome));
  removeEventListener("beforeunload", holdPage);
  toast("");
  const failure = ends.find(({ reason }) => reason);
  if (failure) throw failure.reason;
}
