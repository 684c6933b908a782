// One row on the screen. It is bound to its row for good, so that typing cannot reach another.
import { button, complain, make, one, toast } from "./dom.js";
import { settle } from "./outbox.js";
import { changeLine, noteLine, redraw, senseGroups } from "./senses.js";
import { about, call } from "./server.js";
import { openTerms } from "./terms.js";

export class RowView {
  constructor(row) {
    this.row = row;
    this.node = one("#row").content.firstElementChild.cloneNode(true);
    this.terms = {};
    const part = (this.part = (selector) => one(selector, this.node));
    this.box = Object.assign(part("textarea"), { lang: about.target.code, oninput: () => row.write(this.box.value) });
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
    const shown = JSON.stringify([row.made, row.notes, row.isEdited, row.isAccepted, row.draft?.theirs, row.draft?.error, row.hasFailed]);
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
      ...(isEdited ? [] : (made.changes ?? []).map(changeLine)),
    ];
  }

  conflict(theirs) {
    const choose = (keepsMine) => () => (settle(this.row.review, this.row.fields, keepsMine), this.box.focus());
    return make(
      "div",
      { className: "notice", role: "alert" },
      make("p", {}, "This row was changed elsewhere. There it reads: ", make("q", { lang: about.target.code }, theirs.text ?? theirs.made?.text)),
      make("div", { className: "buttons" }, button("Keep mine", "small", choose(true)), button("Take that", "small", choose(false))),
    );
  }

  async drawSenses() {
    const [others, ambiguous] = [this.part(".others"), this.row.made.ambiguous ?? []];
    others.hidden = !ambiguous.length;
    one("summary", others).textContent = `Other senses of ${ambiguous.map(({ word }) => `“${word}”`).join(", ")}`;
    if (!this.row.isEdited) this.terms = {};
    const drawing = (this.drawing = {});
    const offered = others.open ? await call("GET", `${this.row.path}/senses`).catch(complain) : [];
    if (drawing !== this.drawing || !offered) return;
    // Which sense a text of the user's own has is not known.
    const isOwn = this.row.isEdited && !Object.keys(this.terms).length;
    const words = offered.map((word) => (isOwn ? { ...word, chosen: null } : word));
    redraw(others.lastElementChild, senseGroups(words, this.terms, (terms) => this.takeSenses(terms)));
  }

  toggleSenses() {
    this.part(".others").open = !this.part(".others").open;
    this.part("summary").focus();
  }

  async takeSenses(terms) {
    const [others, before] = [this.part(".others"), this.row.text];
    const own = (this.asked = terms);
    others.ariaBusy = "true";
    try {
      const { text, notes = [] } = await call("POST", `${this.row.path}/senses`, terms);
      if (own !== this.asked || before !== this.row.text) return; // what was typed meanwhile stays
      this.replace(text, notes.join("; "));
      this.terms = terms;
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
    toast(`The translation was replaced.${note ? ` Check it: ${note}` : ""}`, { undo: () => row.write(...before) });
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
