// The filtered rows, a page at a time, so that thousands cost no more than fifty.
import { button, counted, make, number, one, say } from "./dom.js";
import { RowView } from "./row-view.js";
import { FILTERS, chosenRows } from "./rows.js";

const PAGE = 50;
const [holder, search] = [one("#rows"), one("#search")];

export class RowList {
  rows = [];
  order = [];
  views = new Map();
  filter = "All";
  start = 0;
  // Once a person works in the list, those that they have seen stay where they are: one that moved
  // could take a click. So many are held at its top, and the others are sorted below them.
  held = 0;

  constructor() {
    this.chips = Object.keys(FILTERS).map((name, at) => {
      const chip = button(name, "chip", () => this.choose(name), String(at + 1));
      chip.append(" ", make("span"));
      return [name, chip];
    });
    one("#filters").replaceChildren(...this.chips.map(([, chip]) => chip));
    holder.replaceChildren();
    holder.onpointerdown = holder.onkeydown = () => this.hold();
    search.value = "";
    search.oninput = one("#sort-again").onclick = () => this.choose(this.filter);
    one("#earlier").onclick = () => this.turn(-PAGE);
    one("#later").onclick = () => this.turn(PAGE);
  }

  choose(filter) {
    Object.assign(this, { filter, start: 0, held: 0, order: chosenRows(this.rows, filter, search.value.trim()) });
    this.draw();
    this.count();
  }

  // After the server has sent news. A row that has left the input goes even from a held list.
  show(rows) {
    const present = new Set(rows);
    this.rows = rows;
    if (this.held || this.current) this.hold();
    const held = new Set(this.order.slice(0, this.held).filter((row) => present.has(row)));
    this.order = [...held, ...chosenRows(rows, this.filter, search.value.trim()).filter((row) => !held.has(row))];
    this.held = held.size;
    if (this.start >= this.order.length) this.start = 0;
    this.draw();
    this.count();
  }

  // Down to the last translated row on the screen, or to the one with the focus.
  hold() {
    const isSeen = ({ node, row }) => (!row.isWaiting && node.getBoundingClientRect().top < innerHeight) || node.contains(document.activeElement);
    this.held = Math.max(this.held, this.start + [...this.views.values()].findLastIndex(isSeen) + 1);
  }

  count() {
    for (const [name, chip] of this.chips) {
      chip.ariaPressed = String(name === this.filter);
      chip.lastChild.textContent = number(this.rows.filter(FILTERS[name]).length);
    }
    const best = this.held ? chosenRows(this.rows, this.filter, search.value.trim()) : this.order;
    one("#sort-again").disabled = best.length === this.order.length && best.every((row, at) => row === this.order[at]);
    const firstPlain = this.order.findIndex((row) => !row.isDoubtful && !row.isAccepted);
    const behind = firstPlain < 0 ? 0 : this.order.slice(firstPlain).filter((row) => row.isDoubtful).length;
    say(one("#further-down"), behind && `${counted(behind, "row")} to check further down`);
  }

  draw() {
    const { order, start } = this;
    const page = order.slice(start, start + PAGE);
    this.views = new Map(page.map((row) => [row.id, this.views.get(row.id) ?? new RowView(row, () => this.reveal(row))]));
    const nodes = [...this.views.values()].map((view) => (view.draw(), view.node));
    // A node that is moved loses the focus, so only those out of place are.
    for (const child of [...holder.children]) if (!nodes.includes(child)) child.remove();
    nodes.forEach((node, at) => holder.children[at] === node || holder.insertBefore(node, holder.children[at]));
    holder.hidden = !page.length;
    one("#review-tools").hidden = !this.rows.length;
    one("#no-rows").hidden = page.length > 0 || !this.rows.length;
    one("#pager").hidden = order.length <= PAGE;
    const place = `${number(start + 1)}–${number(start + page.length)} of ${number(order.length)}`;
    if (one("#page-place").textContent !== place) one("#page-place").textContent = place;
    one("#earlier").disabled = !start;
    one("#later").disabled = start + PAGE >= order.length;
  }

  turn(step) {
    this.go(this.start + step).node.focus();
    scrollTo(0, 0);
  }

  get current() {
    return [...this.views.values()].find(({ node }) => node.contains(document.activeElement));
  }

  // Gives the view that lies so many rows on, which may be on another page.
  step(by) {
    return this.go(this.current ? this.order.indexOf(this.current.row) + by : this.start);
  }

  // Gives the row's view, also if the filter or the search has hidden it.
  reveal(row) {
    if (!this.order.includes(row)) {
      search.value = "";
      this.choose("All");
    }
    return this.go(this.order.indexOf(row));
  }

  go(place) {
    if (!this.order[place]) return undefined;
    this.held = Math.max(this.held, place + 1);
    this.start = place - (place % PAGE);
    if (!this.views.has(this.order[place].id)) this.draw();
    return this.views.get(this.order[place].id);
  }
}
