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
let wasInSight = false; // this page's sentence has been in view
let wasRefused = false; // Next was pressed on this page, with something missing

const bar = element("progress", { max: data.tasks.length, "aria-labelledby": "progress" });
const progress = element("span", { id: "progress" });
const problem = element("p", { id: "problem", role: "alert" });
const notKept = element("p", { id: "not-kept", role: "alert" });
const body = element("div");
const cards = () => [...body.querySelectorAll("section")];
const numberOf = (card) => Number(card.dataset.number);

// The name of the text that says what an answer still needs, or null.
function lack(number) {
  const answer = state.answers[number];
  if (!["translation", "post-editing"].includes(data.kind)) return answer ? null : "lacks_answer";
  if (!answer?.text?.trim()) return "lacks_text";
  if (answer.whole === false) return "lacks_whole";
  if (data.kind === "translation") return "needed" in answer ? null : "lacks_needed";
  const unchanged = plain(answer.text) === plain(data.tasks[number].text);
  return unchanged || answer.categories.length ? null : "lacks_reason";
}

function showStatus() {
  bar.value = [...data.tasks.keys()].filter((number) => !lack(number)).length;
  progress.textContent = say.progress.replace("{done}", bar.value).replace("{total}", bar.max);
  const lacks = cards().map((card) => wasRefused && lack(numberOf(card)));
  cards().forEach((card, at) => card.classList.toggle("missing", Boolean(lacks[at])));
  const at = lacks.findIndex(Boolean);
  // Not before Next, since every text is short while it is being typed.
  if (lacks[at] === "lacks_whole") cards()[at].querySelector(".whole").hidden = false;
  const text = at < 0 ? "" : `${say.unanswered} ${say[lacks[at]]}`;
  // Under the field that it is about. When it comes or goes, other things move.
  const place = at < 0 ? main : fieldsOf(cards()[at]);
  if (problem.textContent !== text || (text && problem.parentNode !== place)) settle();
  if (problem.parentNode !== place) place.append(problem);
  if (problem.textContent !== text) problem.textContent = text;
  if (!kept && !notKept.textContent) notKept.textContent = say.not_kept;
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
      element("input", { type: "checkbox", value, checked: ticked.includes(value), onchange: () => record({}) }));
    const reasons = element("fieldset", {}, element("legend", {}, say.why),
      boxes.map((box) => element("label", { className: "option" }, box, say[box.value])));
    const needsNoReason = (text = "") => ["", plain(task.text)].includes(plain(text));
    reasons.hidden = needsNoReason(state.answers[number]?.text);
    function record(written) {
      if ("text" in written) reasons.hidden = needsNoReason(written.text);
      const categories = boxes.filter((box) => box.checked && !reasons.hidden).map((box) => box.value);
      answer(number, { ...written, categories });
    }
    return [writingField(number, record), reasons];
  },

  translation: (task, number) => [
    writingField(number, (written) => answer(number, written)),
    choices(number, "needed", say.needed, [[true, say.yes], [false, say.no]])],
};

function card(number) {
  const task = data.tasks[number];
  return element("section", { className: "card", id: `task-${number}`, tabIndex: -1, "data-number": number },
    element("img", { src: data.pictures[task.picture], alt: say.picture }),
    "source" in task && [element("p", { className: "note" }, say.source), element("p", { className: "sentence", dir: "auto" }, task.source)],
    element("div", { className: "fields" }, FIELDS[data.kind](task, number)));
}

function advance() {
  // To move on without a change is an answer too, from somebody who has seen the sentence.
  for (const card of data.kind === "post-editing" ? cards() : []) {
    const number = numberOf(card);
    if (!state.answers[number] && !wasInSight && !isInSight(card)) {
      reveal(card);
      return settle();
    }
    changeState(() => (state.answers[number] ??= { text: data.tasks[number].text, categories: [] }));
  }
  const missing = cards().find((card) => lack(numberOf(card)));
  if (!missing) return show(Math.min(shownPage + 1, pages.length));
  wasRefused = true;
  showStatus();
  goTo(missing);
  reveal(missing);
  problem.scrollIntoView({ block: "nearest" });
  settle();
}

function mark(card) {
  current = card;
  cards().forEach((other, _, all) => other.classList.toggle("current", other === card && all.length > 1));
}

function goTo(card) {
  mark(card);
  // An untouched draft keeps the focus out of its box, so that Enter accepts it.
  const isDraft = data.kind === "post-editing" && !state.answers[numberOf(card)];
  const field = !isDraft && ["lacks_text", "lacks_whole"].includes(lack(numberOf(card))) && card.querySelector("textarea");
  (field || card).focus({ preventScroll: true });
  if (card === cards()[0]) scrollTo(0, 0);
  else card.scrollIntoView();
  // Where there is no room for both, the picture comes first.
  if (card.offsetHeight <= innerHeight - topOfView()) reveal(card);
}

// The frame follows the view, and takes the focus along, so that the two never mean different cards.
function followScrolling() {
  if (!current) return;
  wasInSight ||= isInSight(current);
  if (shareInView(current) >= 0.5) return;
  const best = cards().reduce((best, card) => (shareInView(card) > shareInView(best) ? card : best));
  if (best !== current && current.contains(document.activeElement)) best.focus({ preventScroll: true });
  mark(best);
}

const button = (id, onclick, text = say[id]) => element("button", { id, onclick }, text);

function startOver() {
  const erase = () => {
    changeState(() => (state = blankState()));
    show(-1);
  };
  const ask = () => {
    const keep = button("keep", () => show(shownPage));
    node.replaceChildren(element("p", { role: "alert" }, say.restart_question), element("nav", {}, keep, button("erase", erase)));
    keep.focus();
    settle();
  };
  const node = element("div", { className: "restart" }, button("restart", ask));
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
  mark(cards().find((card) => card.id === current?.id) ?? null);
  showStatus();
}

function show(page) {
  [shownPage, wasRefused] = [page, false];
  changeState(() => (state.page = page));
  draw();
  scrollTo(0, 0);
  if (cards().length) goTo(cards().find((card) => lack(numberOf(card))) ?? cards()[0]);
  else body.querySelector("#start, #finish").focus();
  wasInSight = Boolean(current) && isInSight(current);
  settle();
}

body.addEventListener("focusin", ({ target }) => {
  const card = target.closest("section");
  if (!card) return;
  mark(card);
  // The browser would show the button alone, without the sentence that it rates.
  if (pressedKey === "Tab") reveal(card);
});
// A control that was clicked would keep the focus, and take Space or End for itself.
for (const kind of ["click", "pointerup"]) {
  body.addEventListener(kind, ({ target }) => {
    if (!pressedKey && target.matches("input")) target.closest("section").focus({ preventScroll: true });
  });
}
addEventListener("scroll", followScrolling);
addEventListener("storage", (event) => {
  if (event.key !== storageKey) return;
  const shown = () => JSON.stringify([state.copy, cards().map((card) => state.answers[numberOf(card)])]);
  const [before, copy] = [shown(), state.copy];
  readState();
  if (state.copy !== copy) shownPage = state.page;
  if (shown() !== before) draw();
  showStatus();
});

history.scrollRestoration = "manual";
document.dir = direction(say.lang);
main.append(element("header", {}, element("div", { className: "bar" }, bar, progress, button("save", save))), notKept, body, shield);
// The header's height depends on the screen's width and on the language.
new ResizeObserver(() => main.style.setProperty("--header", `${main.firstChild.offsetHeight}px`)).observe(main.firstChild);
show(shownPage);
