const say = data.texts;
const storageKey = `fairseq-mmt ${data.study} ${data.rater}`;
const pages = [];
for (const size of data.page_sizes) {
  const start = pages.length ? pages.at(-1).at(-1) + 1 : 0;
  pages.push(Array.from({ length: size }, (_, offset) => start + offset));
}

// `copy` tells apart two people who were sent one form. `revision` orders one person's files.
let state = { copy: Math.random().toString(36).slice(2), revision: 0, page: -1, answers: {} };
let kept = true;
try {
  state = JSON.parse(localStorage.getItem(storageKey)) ?? state;
} catch {
  kept = false;
}

const bar = element("progress", { max: data.tasks.length, "aria-labelledby": "progress" });
const progress = element("span", { id: "progress" });
const problem = element("p", { id: "problem", role: "alert" });
const body = element("div");
const plain = (text) => text.trim().split(/\s+/).join(" ");

function isComplete(number) {
  const answer = state.answers[number];
  if (!answer) return false;
  if (data.kind === "translation") return Boolean(answer.text?.trim()) && "needed" in answer;
  if (data.kind !== "post-editing") return true;
  const unchanged = plain(answer.text) === plain(data.tasks[number].text);
  return unchanged || (Boolean(answer.text.trim()) && answer.categories.length > 0);
}

const completed = () => [...data.tasks.keys()].filter(isComplete);

function store() {
  state.revision += 1;
  try {
    localStorage.setItem(storageKey, JSON.stringify(state));
  } catch {
    kept = false;
  }
  bar.value = completed().length;
  progress.textContent = say.progress.replace("{done}", bar.value).replace("{total}", bar.max);
  problem.textContent = kept ? "" : say.not_kept;
}

function answer(number, changes) {
  state.answers[number] = { ...state.answers[number], ...changes };
  store();
}

function save() {
  const { format_version, study, rater } = data;
  const answers = Object.fromEntries(completed().map((number) => [number, state.answers[number]]));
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

const inTarget = (text, tag = "span") => element(tag, { lang: data.lang, dir: "auto" }, text);
const sentence = (text) => element("p", { className: "sentence" }, inTarget(text));
const ends = () => element("div", { className: "ends note" }, element("span", {}, say.low), element("span", {}, say.high));
const question = (field) => element("label", {}, element("span", { className: "question" }, say.question), field);

function textBox(number, oninput) {
  const value = state.answers[number]?.text ?? data.tasks[number].text;
  return element("textarea", { value, rows: 3, maxLength: 2000, lang: data.lang, dir: "auto", oninput });
}

const FIELDS = {
  pairwise: (task, number) => choices(number, "choice", say.question, [
    ["first", inTarget(task.texts[0])], ["second", inTarget(task.texts[1])], ["tie", say.tie]]),

  rating: (task, number) => [
    sentence(task.text),
    choices(number, "rating", say.question, [1, 2, 3, 4, 5, 6, 7].map((n) => [n, String(n)]), "scale"),
    ends()],

  direct(task, number) {
    const given = state.answers[number]?.score;
    const slider = element("input", { type: "range", min: 0, max: 100, className: given == null ? "untouched" : "" });
    slider.value = given ?? 50;
    slider.oninput = slider.onclick = () => {
      slider.className = "";
      answer(number, { score: Number(slider.value) });
    };
    return [sentence(task.text), question(slider), ends()];
  },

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
  return element("section", { className: "card", id: `task-${number}`, tabIndex: -1 },
    element("img", { src: data.pictures[task.picture], alt: say.picture }),
    "source" in task && [element("p", { className: "note" }, say.source), element("p", { className: "sentence", dir: "auto" }, task.source)],
    FIELDS[data.kind](task, number));
}

function advance() {
  const numbers = pages[state.page] ?? [];
  for (const number of numbers) {
    // To move on without a change is an answer too.
    if (data.kind === "post-editing") state.answers[number] ??= { text: data.tasks[number].text, categories: [] };
    document.getElementById(`task-${number}`).classList.toggle("missing", !isComplete(number));
  }
  const missing = document.querySelector(".missing");
  if (!missing) return show(Math.min(state.page + 1, pages.length));
  problem.textContent = say.unanswered;
  missing.focus();
}

function show(page) {
  state.page = page;
  store();
  const button = (id, onclick, text = say[id]) => element("button", { id, onclick }, text);
  const back = button("back", () => show(page - 1));
  const instructions = element("p", { className: "instructions", dir: "auto" }, say.instructions);
  let parts = [pages[page]?.map(card), element("nav", {}, back, button("next", advance))];
  if (page < 0) {
    parts = [element("h1", {}, say.title), instructions, element("p", { className: "note" }, say.keys), button("start", advance)];
  } else if (page === pages.length) {
    parts = [element("p", {}, say.finished), element("nav", {}, back, button("finish", save, say.save))];
  }
  body.replaceChildren(...parts.flat());
  scrollTo(0, 0);
  body.querySelector("section, #start, #finish").focus({ preventScroll: true });
}

document.onkeydown = (event) => {
  const typing = event.target.matches("textarea");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey || !event.target.matches("textarea, button"))) {
    event.preventDefault();
    return advance();
  }
  const section = event.target.closest("section");
  const option = !typing && !event.ctrlKey && !event.metaKey && !event.altKey && /^[1-9]$/.test(event.key) &&
    section?.querySelectorAll("fieldset:not([hidden]) input")[event.key - 1];
  if (!option) return;
  option.click();
  (section.nextElementSibling.matches("section") ? section.nextElementSibling : option).focus();
};

main.append(
  element("header", {}, element("div", { className: "bar" }, bar, progress, element("button", { id: "save", onclick: save }, say.save)), problem),
  body,
);
show(state.page);
