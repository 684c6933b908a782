// Small helpers for the document. Users' text only ever becomes text nodes.
export const one = (selector, within = document) => within.querySelector(selector);
export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// `key` presses it too: see keys.js.
export const button = (label, className, onclick, key = null) =>
  make("button", { type: "button", className, onclick, ariaKeyShortcuts: key }, label);

// An element with nothing to say is hidden. The same text again is not read out again.
export function say(node, text) {
  if (node.textContent !== (text || "")) node.textContent = text || "";
  node.hidden = !text;
}

let toastTimer;
export function toast(text, { undo, stays = false } = {}) {
  const node = one("#toast");
  const clear = () => node.replaceChildren();
  clearTimeout(toastTimer);
  if (!text) return clear();
  node.replaceChildren(text);
  if (undo) node.append(button("Undo", "link", () => (clear(), undo()), "Z"));
  if (stays) node.append(button("Close", "link", clear, "Escape"));
  else toastTimer = setTimeout(clear, undo ? 15000 : 5000);
}

export const complain = (error) => toast(error.message, { stays: true });

// Gives the answer that was pressed, or "" for Escape. The last one is the usual.
export function ask(question, ...answers) {
  const dialog = one("#question-dialog");
  one("#question").textContent = question;
  const buttons = answers.map((value) => make("button", { value }, value));
  buttons.at(-1).className = "primary";
  one(".buttons", dialog).replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

// Opens a dialog, which closes when `submit` succeeds and shows its error when it fails.
export function openForm(dialog, submit) {
  const [form, alert] = [one("form", dialog), one("[role=alert]", dialog)];
  say(alert, "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      await submit(form.elements);
      dialog.close();
    } catch (error) {
      say(alert, error.message);
    }
    form.ariaBusy = "false";
  };
  if (!dialog.open) dialog.showModal();
  return form.elements;
}

// The whole of a screen takes a drop, so that a near miss does not make the browser leave the page.
export function takeDrops(screen, zone, take) {
  const isOurs = (event) => !screen.hidden && event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    zone?.classList.add("over");
  });
  addEventListener("dragleave", () => zone?.classList.remove("over"));
  addEventListener("drop", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    zone?.classList.remove("over");
    take(event.dataTransfer);
  });
}

// A browser has one history for all boxes, so its own undo may change one that is out of sight.
addEventListener("beforeinput", (event) => {
  if (event.inputType.startsWith("history") && event.target !== document.activeElement) event.preventDefault();
});

export const isPlainEnter = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing;
