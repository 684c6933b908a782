// The box in which a rater writes, and the question whether a short text is whole.

// As in written.py. A no-break space is a character that the writer chose.
const plain = (text) => text.normalize().replace(/[ \t-\r\x1c-\x1e\x85\u2028\u2029]+/g, " ").trim();
const FINAL_MARK = new RegExp(data.final_mark, "u");
const DENSE_SCRIPTS = new RegExp(data.dense_scripts, "gu");
const LONGEST_TEXT = 2000;

function looksBrokenOff(task, written) {
  const [text, model] = [written, task.text || task.source].map(plain);
  const [length, modelLength] = [text, model].map((line) => [...line.replace(DENSE_SCRIPTS, "...")].length);
  const hasLostItsEnd = FINAL_MARK.test(model) && !FINAL_MARK.test(text);
  return length > 0 && length < data.short_shares[Number(hasLostItsEnd)] * modelLength;
}

// `onchange` gets the answer's `text` and `whole`. The second is there only for a short text.
function writingField(number, onchange) {
  const [task, given] = [data.tasks[number], state.answers[number]];
  const value = given?.text ?? task.text;
  const maxLength = Math.max(LONGEST_TEXT, 2 * task.text.length);
  const box = element("textarea", { value, rows: 3, maxLength, lang: data.lang, dir: direction(data.lang) });
  // The style sheet lays an unseen copy of the text under the box, which makes it grow.
  const frame = element("span", { className: "growing", lang: data.lang, "data-text": value }, box);
  const tick = element("input", { type: "checkbox", checked: given?.whole === true, onchange: report });
  const isWhole = element("label", { className: "option whole", hidden: !tick.checked }, tick, say.whole);
  function report() {
    onchange({ text: box.value, whole: looksBrokenOff(task, box.value) ? tick.checked : undefined });
  }
  box.oninput = () => {
    frame.dataset.text = box.value;
    tick.checked = false;
    isWhole.hidden ||= !looksBrokenOff(task, box.value);
    report();
  };
  return [element("label", {}, element("span", { className: "question" }, say.question), frame), isWhole];
}
