const say = data.texts;
const storageKey = `fairseq-mmt ${data.study} ${data.rater}`;
const pages = [];
for (const size of data.page_sizes) {
  const start = pages.length ? pages.at(-1).at(-1) + 1 : 0;
  pages.push(Array.from({ length: size }, (_, offset) => start + offset));
}

// `copy` tells apart two people who were sent one form. `revision` orders one person's files.
const blankState = () => ({ copy: Math.random().toString(36).slice(2), revision: 0, page: -1, answers: {} });
let state = blankState();
let kept = true;

// Before every change, since another tab may have the same form open.
function readState() {
  try {
    if (kept) state = JSON.parse(localStorage.getItem(storageKey)) ?? state;
  } catch {
    kept = false;
  }
}

function changeState(change) {
  readState();
  change();
  state.revision += 1;
  try {
    localStorage.setItem(storageKey, JSON.stringify(state));
  } catch {
    kept = false;
  }
  showStatus();
}

readState();
let shownPage = state.page;
let current = null; // the card that number keys answer
let wasRefused = false; // Next was pressed on this page, with something missing

const bar = element("progress", { max: data.tasks.length, "aria-labelledby": "progress" });
const progress = element("span", { id: "progress" });
const problem = element("p", { id: "problem", role: "alert" });
const body = element("div");
const plain = (text) => text.normalize().trim().split(/\s+/).join(" ");
const cards = () => [...body.querySelectorAll("section")];
const numberOf = (card) => Number(card.dataset.number);

// The name of the text that says what an answer still needs, or null.
function lack(number) {
  const answer = state.answers[number];
  if (!["translation", "post-editing"].includes(data.kind)) return answer ? null : "lacks_answer";
  if (!answer?.text?.trim()) return "lacks_text";
  if (data.kind === "translation") return "needed" in answer ? null : "lacks_needed";
  const unchanged = plain(answer.text) === plain(data.tasks[number].text);
  return unchanged || answer.categories.length ? null : "lacks_reason";
}

function showStatus() {
  bar.value = [...data.tasks.keys()].filter((number) => !lack(number)).length;
  progress.textContent = say.progress.replace("{done}", bar.value).replace("{total}", bar.max);
  const lacks = cards().map((card) => wasRefused && lack(numberOf(card)));
  cards().forEach((card, at) => card.classList.toggle("missing", Boolean(lacks[at])));
  const first = lacks.find(Boolean);
  problem.textContent = [first && `${say.unanswered} ${say[first]}`, !kept && say.not_kept].filter(Boolean).join(" ");
}

function answer(number, changes) {
  changeState(() => (state.answers[number] = { ...state.answers[number], ...changes }));
}

// Typed text is saved even if its reason, or its Yes or No, is still to come.
function save() {
  readState();
  const { format_version, study, rater } = data;
  const answers = Object.fromEntries(Object.entries(state.answers).filter(([number]) => lack(number) !== "lacks_text"));
  const file = { format_version, study, rater, copy: state.copy, revision: state.revision, answers };
  const href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)], { type: "application/json" }));
  element("a", { href, download: `answers-${rater}.json` }).click();
}

function choices(number, field, legend, options, className = "") {
  const labels = options.map(([value, ...text]) => element("label", { className: "option" },
    element("input", {
      type: "radio",
      name: `${field}-${number}`,
      checked: state.answers[number]?.[field] === value,
      onchange: () => answer(number, { [field]: value }),
    }), element("span", {}, text)));
  return element("fieldset", {}, element("legend", {}, legend), element("div", { className }, labels));
}

const inTarget = (text, tag = "span") => element(tag, { lang: data.lang, dir: direction(data.lang) }, text);
const sentence = (text) => element("p", { className: "sentence", dir: direction(data.lang) }, inTarget(text));
const ends = () => element("div", { className: "ends note" }, element("span", {}, say.low), element("span", {}, say.high));
const question = (field) => element("label", {}, element("span", { className: "question" }, say.question), field);

function textBox(number, oninput) {
  const value = state.answers[number]?.text ?? data.tasks[number].text;
  return element("textarea", { value, rows: 3, maxLength: 2000, lang: data.lang, dir: direction(data.lang), oninput });
}

// A finger that lands on the slider moves it at once, also when it only means to scroll. So under
// a pointer the score is taken on release, and put back if the browser scrolls instead.
function slider(number) {
  const node = element("input", { type: "range", min: 0, max: 100, "aria-labelledby": `question-${number}` });
  let gesture = null;
  function showScore() {
    const given = state.answers[number]?.score;
    node.value = given ?? 50;
    node.className = given == null ? "untouched" : "";
  }
  function record() {
    gesture = null;
    answer(number, { score: Number(node.value) });
    showScore();
  }
  node.onpointerdown = (event) => (gesture = event.button ? null : "pressing");
  node.onpointerup = () => gesture === "pressing" && record();
  node.onpointercancel = () => {
    gesture = "scrolling";
    showScore();
  };
  node.addEventListener("touchend", () => gesture === "scrolling" && setTimeout(() => (gesture = null)));
  node.oninput = () => (gesture === "scrolling" ? showScore() : gesture || record());
  node.onchange = () => gesture === "pressing" && record();
  showScore();
  return node;
}

const FIELDS = {
  pairwise: (task, number) => choices(number, "choice", say.question, [
    ["first", inTarget(task.texts[0])], ["second", inTarget(task.texts[1])], ["tie", say.tie]]),

  rating: (task, number) => [
    sentence(task.text),
    choices(number, "rating", say.question, [1, 2, 3, 4, 5, 6, 7].map((n) => [n, String(n)]), "scale"),
    ends()],

  direct: (task, number) => [
    element("p", { className: "note" }, say.translation), sentence(task.text),
    element("p", { className: "question", id: `question-${number}` }, say.question), slider(number), ends()],

  "post-editing"(task, number) {
    const ticked = state.answers[number]?.categories ?? [];
    const boxes = data.categories.map((value) =>
      element("input", { type: "checkbox", value, checked: ticked.includes(value), onchange: record }));
    const reasons = element("fieldset", {}, element("legend", {}, say.why),
      boxes.map((box) => element("label", { className: "option" }, box, say[box.value])));
    const box = textBox(number, record);
    reasons.hidden = plain(box.value) === plain(task.text);
    function record() {
      reasons.hidden = plain(box.value) === plain(task.text);
      const categories = boxes.filter((each) => each.checked && !reasons.hidden).map((each) => each.value);
      answer(number, { text: box.value, categories });
    }
    return [question(box), reasons];
  },

  translation: (task, number) => [
    question(textBox(number, (event) => answer(number, { text: event.target.value }))),
    choices(number, "needed", say.needed, [[true, say.yes], [false, say.no]])],
};

function card(number) {
  const task = data.tasks[number];
  return element("section", { className: "card", id: `task-${number}`, tabIndex: -1, "data-number": number },
    element("img", { src: data.pictures[task.picture], alt: say.picture }),
    "source" in task && [element("p", { className: "note" }, say.source), element("p", { className: "sentence", dir: "auto" }, task.source)],
    FIELDS[data.kind](task, number));
}

function advance() {
  // To move on without a change is an answer too.
  for (const number of data.kind === "post-editing" ? cards().map(numberOf) : []) {
    changeState(() => (state.answers[number] ??= { text: data.tasks[number].text, categories: [] }));
  }
  const missing = cards().find((card) => lack(numberOf(card)));
  if (!missing) return show(Math.min(shownPage + 1, pages.length));
  wasRefused = true;
  showStatus();
  goTo(missing);
}

function mark(card) {
  current = card;
  cards().forEach((each, _, all) => each.classList.toggle("current", each === card && all.length > 1));
}

function goTo(card) {
  mark(card);
  const field = data.kind === "translation" && !state.answers[numberOf(card)]?.text && card.querySelector("textarea");
  (field || card.querySelector("[type=range]") || card).focus({ preventScroll: true });
  if (card === cards()[0]) scrollTo(0, 0);
  else card.scrollIntoView();
}

// How much of a card is in view below the header, as a share of what could be.
function shareInView(card) {
  const { top, bottom, height } = card.getBoundingClientRect();
  const from = document.querySelector("header").getBoundingClientRect().bottom;
  return (Math.min(bottom, innerHeight) - Math.max(top, from)) / Math.min(height, innerHeight - from);
}

function markOneInView() {
  if (!current || shareInView(current) >= 0.5) return;
  mark(cards().reduce((best, card) => (shareInView(card) > shareInView(best) ? card : best)));
}

const button = (id, onclick, text = say[id]) => element("button", { id, onclick }, text);

function startOver() {
  const erase = () => {
    changeState(() => (state = blankState()));
    show(-1);
  };
  const node = element("p", {}, button("restart", () =>
    node.replaceChildren(say.restart_question, " ", button("erase", erase), " ", button("keep", draw))));
  return Object.keys(state.answers).length ? [node] : [];
}

function draw() {
  const back = button("back", () => show(shownPage - 1));
  const instructions = element("p", { className: "instructions", dir: "auto" }, say.instructions);
  let parts = [pages[shownPage]?.map(card), element("nav", {}, back, button("next", advance))];
  if (shownPage < 0) {
    parts = [element("h1", {}, say.title), instructions, element("p", { className: "note" }, say.keys), button("start", advance), startOver()];
  } else if (shownPage === pages.length) {
    parts = [element("p", {}, say.finished), element("nav", {}, back, button("finish", save, say.save)), startOver()];
  }
  body.replaceChildren(...parts.flat());
  mark(cards().find((each) => each.id === current?.id) ?? null);
  showStatus();
}

let hasJustTurned = false;

function show(page) {
  [shownPage, wasRefused, hasJustTurned] = [page, false, true];
  changeState(() => (state.page = page));
  draw();
  scrollTo(0, 0);
  if (cards().length) goTo(cards().find((each) => lack(numberOf(each))) ?? cards()[0]);
  else body.querySelector("#start, #finish").focus();
}

// The second half of a double click on Next would answer a page that nobody has seen.
for (const kind of ["mousedown", "click"]) {
  addEventListener(kind, (event) => {
    if (event.detail === 1 && kind === "mousedown") hasJustTurned = false;
    if (event.detail > 1 && hasJustTurned) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);
}

document.onkeydown = (event) => {
  const hasModifier = event.ctrlKey || event.metaKey;
  const isTyping = event.target.matches("textarea");
  if (event.key === "Enter" && (hasModifier || !isTyping)) {
    if (!event.repeat && !hasModifier && event.target.matches("button")) return;
    event.preventDefault();
    return event.repeat || advance();
  }
  if (event.repeat && event.key === " " && !isTyping && event.target.matches("button")) event.preventDefault();
  if (isTyping || event.repeat || hasModifier || event.altKey || !/^[1-9]$/.test(event.key)) return;
  // Where there is a box to write in, a digit may be the start of a sentence.
  if (current?.querySelector("textarea") && !event.target.matches("input")) return;
  markOneInView();
  const [card, option] = [current, current?.querySelectorAll("fieldset:not([hidden]) input")[event.key - 1]];
  if (!option) return;
  option.click();
  if (card.nextElementSibling.matches("section")) goTo(card.nextElementSibling);
  else option.focus({ preventScroll: true });
};

body.addEventListener("focusin", ({ target }) => target.closest("section") && mark(target.closest("section")));
addEventListener("scroll", markOneInView);
addEventListener("storage", (event) => {
  if (event.key !== storageKey) return;
  const shown = () => JSON.stringify([state.copy, cards().map((each) => state.answers[numberOf(each)])]);
  const [before, copy] = [shown(), state.copy];
  readState();
  if (state.copy !== copy) shownPage = state.page;
  if (shown() !== before) draw();
  showStatus();
});

history.scrollRestoration = "manual";
document.dir = direction(say.lang);
main.append(element("header", {}, element("div", { className: "bar" }, bar, progress, button("save", save)), problem), body);
show(shownPage);
