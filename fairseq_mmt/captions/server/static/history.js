// One row's earlier edits, for undo and redo.
const PAUSE_MS = 2000; // after which typing is a new step
const STEPS = 200;

export class History {
  past = [];
  future = [];

  // `edit` is the row's state before a change.
  record({ text, is_accepted }, kind) {
    const now = performance.now();
    if (!kind || kind !== this.kind || now - this.time > PAUSE_MS) this.past = [...this.past.slice(1 - STEPS), { text, is_accepted }];
    Object.assign(this, { kind, time: now, future: [] });
  }

  // Gives the edit to go back or forward to, if there is one.
  step({ text, is_accepted }, isRedo) {
    const [from, to] = isRedo ? [this.future, this.past] : [this.past, this.future];
    if (from.length) to.push({ text, is_accepted });
    this.kind = "";
    return from.pop();
  }
}
