// Try: one caption and one photograph.
import { complain, isPlainEnter, one, say, takeDrops, toast } from "./dom.js";
import { changeLines, marked, noteLine, redraw, senseGroups } from "./senses.js";
import { about, call, send } from "./server.js";

const [caption, picture, status] = [one("#try-caption"), one("#try-picture"), one("#try-status")];
let image = Promise.resolve(null); // a data: URL, once the server has found that it decodes
let asking = new AbortController();
let offered; // the ambiguous words, as they were before any sense was taken

export function startTry() {
  caption.lang = about.source.code;
  one("#try-text").lang = one("#try-blind span").lang = about.target.code;
  clear();
  takeDrops(one("#try"), one("#try-drop"), ({ files }) => usePicture(files[0]));
  addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // A spreadsheet's cell is copied both as text and as a picture of itself.
    if (one("#try").hidden || !files.length || (event.target === caption && types.includes("text/plain"))) return;
    event.preventDefault();
    usePicture(files[0]);
  });
  one("#try-file").onchange = ({ target }) => {
    usePicture(target.files[0]);
    target.value = "";
  };
  one("#try-remove").onclick = () => usePicture(null);
  one("#try-copy").onclick = () => navigator.clipboard.writeText(one("#try-text").textContent).then(() => toast("Copied."), complain);
  caption.oninput = clear;
  caption.addEventListener("keydown", (event) => isPlainEnter(event) && submit(event));
  one("#try-form").onsubmit = submit;
}

function submit(event) {
  event.preventDefault();
  if (caption.value.trim()) translate();
  else caption.focus();
}

// A translation never stays beside another picture or caption than its own.
function clear() {
  asking.abort();
  show({});
  say(status, "The translation appears here, with the words that the picture changed.");
}

async function usePicture(file) {
  clear();
  showPicture(null);
  const checking = (image = file ? checked(file) : Promise.resolve(null));
  try {
    const accepted = await checking;
    if (checking !== image) return;
    showPicture(accepted?.preview);
    if (caption.value.trim()) translate();
    else caption.focus();
  } catch (error) {
    if (checking !== image) return;
    image = Promise.resolve(null);
    show({ error: error.message });
  }
}

async function checked(file) {
  if (file.size > about.picture_bytes) {
    throw new Error(`The picture is over ${about.picture_bytes / 2 ** 20} MiB, which is the limit. Scale it down.`);
  }
  const preview = await (await send("POST", "preview", file)).blob();
  const url = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });
  return { preview, url };
}

function showPicture(preview) {
  URL.revokeObjectURL(picture.src);
  if (preview) picture.src = URL.createObjectURL(preview);
  picture.hidden = one("#try-remove").hidden = !preview;
  one("#try-invitation").hidden = Boolean(preview);
}

async function translate(terms) {
  asking.abort();
  const { signal } = (asking = new AbortController());
  if (!terms) show({});
  one("#try-result").ariaBusy = "true";
  say(status, terms ? "" : "Translating…");
  const slow = setTimeout(() => signal.aborted || say(status, "Translating… The first picture takes longest, while its models load."), 5000);
  try {
    const answer = await call("POST", "try", { caption: caption.value, image: (await image)?.url, terms }, signal);
    if (!terms) offered = changedFirst(answer);
    show(answer, terms);
  } catch (error) {
    if (!signal.aborted) show({ error: error.message });
  }
  clearTimeout(slow);
}

function changedFirst({ ambiguous = [], changes = [] }) {
  const isChanged = (word) => changes.some(({ position }) => position === word.position);
  return [...ambiguous].sort((a, b) => isChanged(b) - isChanged(a));
}

function show({ text = "", error, changes = [], notes = [], job_notes = [], ambiguous = [], without_picture }, terms = {}) {
  const taken = Object.values(terms);
  const unasked = changes.filter(({ position, reason }) => !(position in terms) && reason !== "request");
  one("#try-result").ariaBusy = "false";
  say(status, "");
  say(one("#try-error"), error);
  one("#try-text").replaceChildren(...marked(text, [...unasked.map((change) => change.chosen), ...taken]));
  one("#try-copy").hidden = !text || !navigator.clipboard;
  one("#try-blind").hidden = !without_picture || taken.length > 0;
  one("#try-blind span").textContent = without_picture ?? "";
  const remarks = [...notes, ...job_notes].map((note) => noteLine(note));
  const senses = text ? senseGroups(offered, terms, translate, ambiguous) : [];
  redraw(one("#try-details"), [...changeLines(unasked), ...remarks, ...senses]);
}
