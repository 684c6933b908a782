// The screen of one review: it follows the server, and says how far the work is.
import { button, complain, counted, make, number, one, openForm, say, takeDrops, toast } from "./dom.js";
import { addFiles, openFiles } from "./files.js";
import { allSent, forward, outbox, unsavedIn } from "./outbox.js";
import { RowList } from "./row-list.js";
import { Row } from "./rows.js";
import { about, call, download, sentence } from "./server.js";
import { openTerms } from "./terms.js";
import { droppedFiles } from "./upload.js";

const POLL_MS = 1000;
let shown;

export function openReview(id) {
  shown = new Screen(id);
}

export const shownList = () => shown?.list;

export function closeReview() {
  shown?.closing.abort();
  shown = undefined;
}

takeDrops(one("#review"), null, (dropped) => {
  if (shown.state.is_uploaded) addFiles(shown.id, droppedFiles(dropped)).catch(complain);
  else toast("This input was not uploaded, and is changed where it lies. To open other files, press Review.");
});

class Screen {
  closing = new AbortController();
  rows = new Map();
  list = new RowList();
  state = { name: "", epoch: "", since: 0, warnings: [], set_aside: [] };
  wantsLook = true;

  constructor(id) {
    this.id = id;
    const { signal } = this.closing;
    addEventListener("storage", () => this.drawSaving(), { signal });
    addEventListener("focus", () => (this.wantsLook = true), { signal });
    outbox.addEventListener("change", ({ detail }) => this.edited(detail), { signal });
    one("#open-files").onclick = () => openFiles(id).catch(complain);
    Object.assign(one("#open-terms"), { hidden: !about.has_glossary, onclick: () => openTerms() });
    one("#open-download").onclick = () => this.offerDownload();
    this.list.show([]);
    this.draw();
    this.follow(signal);
  }

  async follow(signal) {
    while (!signal.aborted) {
      const query = new URLSearchParams({ epoch: this.state.epoch, since: this.state.since, look: this.wantsLook });
      this.wantsLook = false;
      forward();
      try {
        this.take(await call("GET", `reviews/${this.id}?${query}`, undefined, signal));
      } catch (error) {
        if (signal.aborted) return;
        this.state.failure = error.message;
        this.draw();
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  take({ rows, ...state }) {
    const earlier = this.rows;
    if (state.is_whole) this.rows = new Map();
    for (const fields of rows) {
      const row = earlier.get(fields.id) ?? new Row(this.id, fields);
      row.update(fields);
      this.rows.set(row.id, row);
    }
    this.state = state;
    if (state.is_whole || rows.length) this.list.show([...this.rows.values()]);
    this.draw();
  }

  edited({ id, row }) {
    if (row) this.rows.get(id)?.update(row);
    this.list.views.get(id)?.draw();
    // Counting every row can wait until the typing pauses.
    clearTimeout(this.counting);
    this.counting = setTimeout(() => this === shown && (this.list.count(), this.draw()), 100);
    this.drawSaving();
  }

  count(test) {
    return this.list.rows.filter(test).length;
  }

  draw() {
    const { state } = this;
    const [total, waiting, accepted] = [this.rows.size, this.count((row) => row.isWaiting), this.count((row) => row.isAccepted)];
    const [done, verb] = waiting ? [total - waiting, "translated"] : [accepted, "accepted"];
    say(one("#review-name"), state.name || "Review");
    if (state.name) document.title = `${state.name} · fairseq-mmt`;
    Object.assign(one("#review-progress"), { max: total || 1, value: done, hidden: !total, ariaLabel: `Rows ${verb}` });
    say(one("#review-count"), total ? `${number(done)} of ${number(total)} ${verb}` : !state.epoch && !state.failure && "Reading…");
    one("#open-files").hidden = !state.is_uploaded;
    one("#open-download").disabled = !total;
    this.drawSaving();
    this.drawNotices();
  }

  drawSaving() {
    const drafts = unsavedIn(this.id);
    const stuck = drafts.filter(({ error, theirs }) => error || theirs).length;
    const node = one("#review-saved");
    // Screen readers are told of a failure only, and not of every keystroke's way.
    Object.assign(node, { className: stuck ? "bad" : "", ariaLive: stuck ? "polite" : "off" });
    say(node, stuck ? `${counted(stuck, "edit")} not on disk yet` : drafts.length ? "Saving…" : this.rows.size && "All edits saved");
  }

  drawNotices() {
    const { failure, problem, halt, warnings, is_uploaded, set_aside } = this.state;
    const general = [...new Set([...warnings, ...this.list.rows.flatMap((row) => row.made.job_notes ?? [])])];
    const content = JSON.stringify([failure, problem, halt, general, set_aside]);
    if (content === this.notices) return;
    this.notices = content;
    const retry = () => button("Try again", "small", () => call("POST", `reviews/${this.id}/retry`).catch(complain), "Y");
    const choose = () => button("Files and columns", "small", one("#open-files").onclick, "F");
    const notice = (kind, text, action) => text && make("div", { className: `notice spread ${kind}` }, make("p", {}, sentence(text)), action?.());
    const notices = [
      notice("bad", failure),
      notice("bad", problem, is_uploaded ? choose : retry),
      notice("bad", halt && `The translation has stopped: ${halt}`, retry),
      ...general.map((text) => notice("plain", text)),
    ];
    one("#review-notices").replaceChildren(...notices.filter(Boolean));
    one("#set-aside").hidden = !set_aside.length;
    one("#set-aside summary").textContent = `Set aside: ${counted(set_aside.length, "edit")} whose row the input no longer has. An edit returns if its row does.`;
    const item = ({ caption, picture_name, text }) =>
      make("li", {}, make("span", { dir: "auto" }, caption, picture_name && ` (${picture_name})`), make("strong", { dir: "auto" }, text));
    one("#set-aside ul").replaceChildren(...set_aside.map(item));
  }

  offerDownload() {
    const [empty, doubtful] = [this.count((row) => !row.text.trim()), this.count((row) => row.isDoubtful && row.text.trim())];
    one("#download-summary").textContent = [
      `${counted(this.rows.size, "row")} in the form of ${this.state.name}, with your edits.`,
      empty && `Without a translation so far: ${number(empty)}.`,
      doubtful && `Still to check: ${number(doubtful)}.`,
    ].filter(Boolean).join(" ");
    openForm(one("#download-dialog"), async ({ replace }) => {
      await allSent();
      if (unsavedIn(this.id).length) throw new Error("An edit is not on disk yet, and would be missing. See the note on its row.");
      await download(`reviews/${this.id}/result?replace=${replace.checked}`);
    });
  }
}
