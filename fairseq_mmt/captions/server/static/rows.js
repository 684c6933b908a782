// A review's rows as the server has them, with this tab's unsaved edits laid over them.
import { History } from "./history.js";
import { draftOf, save } from "./outbox.js";

const folded = (text) => text.normalize("NFC").toLowerCase();

export class Row {
  constructor(review, fields) {
    Object.assign(this, { review, fields, id: fields.id, history: new History() });
  }

  // An answer may be overtaken by a later one on its way here.
  update(fields) {
    const { text, is_accepted, is_edited, revision, doubt } = this.fields;
    const newer = revision > fields.revision ? { text, is_accepted, is_edited, revision, doubt } : {};
    this.fields = { ...this.fields, ...fields, ...newer };
  }

  get draft() { return draftOf(this.review, this.id); }
  get edit() { return this.draft?.change ?? this.fields; }
  get made() { return this.fields.made; }
  get text() { return this.edit.text ?? this.made.text ?? ""; }
  get isAccepted() { return this.edit.is_accepted; }
  get isWaiting() { return this.made.text === undefined && !this.made.error; }
  get isEdited() { return this.edit.text === this.fields.text ? Boolean(this.fields.is_edited) : ![null, this.made.text].includes(this.edit.text); }
  get hasFailed() { return !this.text.trim() && (this.edit.text !== null || !this.isWaiting); }
  get notes() { return [this.fields.doubt, ...(this.made.notes ?? [])].filter(Boolean); }
  get isDoubtful() { return Boolean(this.draft?.theirs) || (!this.isAccepted && (this.hasFailed || this.notes.length > 0)); }
  get path() { return `reviews/${this.review}/rows/${this.id}`; }
  get pictureUrl() { return this.fields.picture ? `page/${this.path}/picture?of=${this.fields.picture}` : ""; }

  // The lower, the sooner a person should see it.
  get rank() {
    if (this.isDoubtful) return this.draft?.theirs ? 0 : this.hasFailed ? 1 : 2;
    if (this.isAccepted) return 6;
    return this.made.changes?.some(({ reason }) => reason === "picture") ? 3 : this.isWaiting ? 5 : 4;
  }

  mentions(query) {
    const { caption, picture_name, place } = this.fields;
    return folded([caption, this.text, picture_name, place, this.made.error, ...this.notes].join("\n")).includes(folded(query));
  }

  // An accepted text is stored even if it is the translator's, so that no later run changes it.
  // Changes of one `kind` in a row, such as typed letters, are undone together.
  write(text, isAccepted = false, kind = "") {
    const isOwn = isAccepted || text !== (this.made.text ?? "");
    this.history.record(this.edit, kind);
    save(this.review, this.fields, { text: isOwn ? text : null, is_accepted: isAccepted });
  }

  undo(isRedo) {
    const edit = this.history.step(this.edit, isRedo);
    if (edit) save(this.review, this.fields, edit);
  }
}

export const FILTERS = {
  All: () => true,
  "To check": (row) => row.isDoubtful,
  Open: (row) => !row.isAccepted,
  Edited: (row) => row.isEdited,
  Accepted: (row) => row.isAccepted,
};

export function chosenRows(rows, filter, query) {
  const fitting = rows.filter((row) => FILTERS[filter](row) && (!query || row.mentions(query)));
  return fitting.map((row) => [row.rank, row]).sort(([a], [b]) => a - b).map(([, row]) => row);
}
