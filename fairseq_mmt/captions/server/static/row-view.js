// One row on the screen. It is bound to its row for good, so that typing cannot reach another.
import { button, complain, make, one, toast } from "./dom.js";
import { settle } from "./outbox.js";
import { changeLines, noteLine, redraw, senseGroups } from "./senses.js";
import { about, call } from "./server.js";
import { openTerms } from "./terms.js";

// Letters that replace a selection, or are typed one after another, are one step. A paste is its own.
const typingKind = ({ inputType = "" }) => (/^delete(Content|Word)/.test(inputType) ? "deleting" : /Text$/.test(inputType) ? "typing" : "");

export class RowView {
  // `reveal` brings the row onto the screen, and gives its view there.
  constructor(row, reveal) {
    Object.assign(this, { row, reveal });
    this.node = one("#row").content.firstElementChild.cloneNode(true);
    const part = (this.part = (selector) => one(selector, this.node));
    this.box = Object.assign(part("textarea"), { lang: about.target.code });
    this.box.addEventListener("input", (event) => row.write(this.box.value, false, typingKind(event)));
    // From the browser's menu. The keys are taken in keys.js.
    this.box.addEventListener("beforeinput", (event) => {
      if (!event.inputType.startsWith("history")) return;
      event.preventDefault();
      if (this.box === document.activeElement) this.undo(event.inputType === "historyRedo");
    });
    Object.assign(part(".caption"), { lang: about.source.code, id: `caption-${row.id}` });
    part(".remarks").id = `remarks-${row.id}`;
    this.node.setAttribute("aria-labelledby", `caption-${row.id}`);
    this.box.setAttribute("aria-describedby", `caption-${row.id} remarks-${row.id}`);
    part(".thumb").onclick = () => this.enlarge();
    part(".thumb img").onerror = ({ target }) => (target.hidden = true);
    part(".accept").onclick = () => this.accept(!row.isAccepted);
    part(".term").onclick = () => openTerms(row);
    part(".restore").onclick = () => (this.replace(row.made.text), this.box.focus());
    part(".others").ontoggle = () => this.drawSenses();
    this.draw();
  }

  draw() {
    const { row, part, box } = this;
    const { caption, place, picture_name } = row.fields;
    this.node.dataset.state = row.isDoubtful ? (row.hasFailed ? "failed" : "doubtful") : row.isAccepted ? "accepted" : "open";
    if (part(".caption").textContent !== caption) part(".caption").textContent = caption;
    part(".place").textContent = [place, picture_name, row.isEdited && "edited"].filter(Boolean).join(" · ");
    this.drawPicture();
    if (box.value !== row.text.replace(/\r\n?/g, "\n")) box.value = row.text;
    box.placeholder = row.isWaiting ? "Waiting for the translator…" : "Write the translation";
    box.ariaLabel = `Translation, ${place}`;
    box.rows = Math.min(12, Math.ceil(row.text.length / 45) || 1); // where the browser cannot fit it
    const verb = row.isAccepted ? "Accepted" : "Accept";
    Object.assign(part(".accept"), { textContent: verb, ariaPressed: String(row.isAccepted), ariaLabel: `${verb}, ${place}` });
    part(".accept").disabled = !row.text.trim();
    part(".term").hidden = !about.has_glossary || !row.isEdited;
    part(".restore").hidden = !row.isEdited || row.made.text === undefined;
    const shown = JSON.stringify([row.made, row.notes, row.isEdited, row.text === this.taken?.text, row.isAccepted, row.draft?.theirs, row.draft?.error, row.hasFailed]);
    if (shown === this.shown) return;
    this.shown = shown;
    part(".remarks").replaceChildren(...this.remarks().filter(Boolean));
    this.drawSenses();
  }

  drawPicture() {
    const { row, part } = this;
    const [thumb, image] = [part(".thumb"), part(".thumb img")];
    thumb.disabled = !row.pictureUrl;
    thumb.ariaLabel = row.pictureUrl ? `Enlarge the picture, ${row.fields.place}` : "No picture";
    if (image.getAttribute("src") === row.pictureUrl) return;
    // A browser goes on showing the old picture until the new one has come.
    const fresh = make("img", { alt: "", loading: "lazy", hidden: !row.pictureUrl, onerror: image.onerror });
    if (row.pictureUrl) fresh.src = row.pictureUrl;
    image.replaceWith(fresh);
  }

  remarks() {
    const { made, draft, notes, isAccepted, isEdited, hasFailed } = this.row;
    return [
      draft?.theirs && this.conflict(draft.theirs),
      draft?.error && noteLine(`Not on disk yet. ${draft.error}`, "bad"),
      made.error && noteLine(made.error, hasFailed ? "bad" : "past"),
      ...notes.map((note) => noteLine(note, isAccepted ? "past" : "")),
      ...(isEdited ? [] : changeLines(made.changes ?? [])),
    ];
  }

  conflict(theirs) {
    const choose = (keepsMine) => () => (settle(this.row.review, this.row.fields, keepsMine), this.box.focus());
    return make(
      "div",
      { className: "notice", role: "alert" },
      make("p", {}, "This row was changed elsewhere. There it reads: ", make("q", { lang: about.target.code }, theirs.text ?? theirs.made?.text)),
      make("div", { className: "buttons" }, button("Keep mine", "small", choose(true), "M"), button("Take that", "small", choose(false), "O")),
    );
  }

  async drawSenses() {
    const [others, ambiguous] = [this.part(".others"), this.row.made.ambiguous ?? []];
    others.hidden = !ambiguous.length;
    one("summary", others).textContent = `Other senses of ${[...new Set(ambiguous.map(({ word }) => `“${word}”`))].join(", ")}`;
    if (this.row.text !== this.taken?.text) this.taken = undefined;
    const drawing = (this.drawing = {});
    const offered = others.open ? await call("GET", `${this.row.path}/senses`).catch(complain) : [];
    if (drawing !== this.drawing || !offered) return;
    const { terms = {}, ambiguous: latest } = this.taken ?? {};
    const groups = senseGroups(offered, terms, (wanted) => this.takeSenses(wanted), latest);
    redraw(others.lastElementChild, groups);
    // Which sense a text of the user's own has is not known.
    if (this.row.isEdited && !this.taken) for (const option of others.querySelectorAll(".sense")) option.ariaPressed = "false";
  }

  async takeSenses(terms) {
    const [others, before] = [this.part(".others"), this.row.text];
    const asked = (this.asked = terms);
    others.ariaBusy = "true";
    try {
      const { text, notes = [], ambiguous } = await call("POST", `${this.row.path}/senses`, terms);
      if (asked !== this.asked || before !== this.row.text) return; // what was typed meanwhile stays
      this.replace(text, notes.join("; "));
      this.taken = { text, terms, ambiguous };
      this.drawSenses();
    } catch (error) {
      complain(error);
    } finally {
      others.ariaBusy = "false";
    }
  }

  replace(text, note) {
    const { row } = this;
    const before = [row.text, row.isAccepted];
    row.write(text);
    const undo = () => (row.write(...before), this.reveal()?.focus("node"));
    toast(`The translation was replaced.${note ? ` Check it: ${note}` : ""}`, { undo });
  }

  // Puts the caret where the text has changed.
  undo(isRedo) {
    const { box } = this;
    const before = box.value;
    this.row.undo(isRedo);
    let same = 0;
    while (same < Math.min(before.length, box.value.length) && before.at(-1 - same) === box.value.at(-1 - same)) same += 1;
    if (before !== box.value && box === document.activeElement) box.setSelectionRange(box.value.length - same, box.value.length - same);
  }

  focus(part) {
    this[part].focus({ preventScroll: true });
    this.node.scrollIntoView({ block: "nearest" });
  }

  accept(isAccepted) {
    if (this.row.text.trim()) this.row.write(this.row.text, isAccepted);
    return this.row.isAccepted;
  }

  enlarge() {
    if (!this.row.pictureUrl) return;
    const dialog = one("#picture-dialog");
    one("img", dialog).replaceWith(make("img", { src: `${this.row.pictureUrl}&large=true`, alt: this.row.fields.caption }));
    one("p", dialog).textContent = this.row.text;
    dialog.showModal();
  }
}
