const PAGE = 20;
const METRICS = {
  bleu: "BLEU is the share of runs of one to four words that the reference has too. Higher is better.",
  choices: "The choice score says how often a word is translated as the describers of its photograph named it. Rare answers count as much as common ones. Higher is better.",
  chrf: "chrF compares runs of letters, so a nearly right word counts. Higher is better.",
  ter: "TER is the number of edits that turn the output into the reference, per 100 words. Lower is better.",
  meteor: "Meteor matches words and their stems, and minds their order. Higher is better.",
  lta: "LTA, lexical translation accuracy, is how often an ambiguous word gets the reference's translation. In the paper's form, another known translation of the word takes a point off. Higher is better.",
  sense_right: "Right sense is the share of outputs with a word of the correct translation and none of the incorrect one. Higher is better.",
  sense_wrong: "Wrong sense is the reverse. Lower is better.",
};
const VERDICTS = {
  "uses the picture": "With another sentence's picture, the reference becomes less likely (p < 0.01). That alone does not make the translations better.",
  "uses the labels": "The same, for a model that reads only the boxes' labels. A label often follows from the word, so this may not be the picture's doing.",
  "no evidence": "Another sentence's picture does the reference no harm that the test can detect.",
  "too few sentences": "So few sentences have a picture that the test could not succeed, whatever the model does.",
  "not probed": "There are not two pictures to exchange, or the split has no references and the model reads no picture.",
};
const SCORE_TERMS = {
  reference: "The human translation that outputs are scored against.",
  "[a, b]": "The range in which the score would probably lie on other sentences of this kind. The bootstrap finds it by drawing from these sentences again and again.",
  against: "The difference from the first system.",
  p: "How often chance alone would give a difference as large. Below 0.05 is usually taken as a real one.",
  signature: "The grey lines under the table name each metric's settings. Compare only scores with the same settings.",
};
const PROBE_TERMS = {
  "drop in log-probability": "How much less likely the model finds the reference when it is given a wrong picture. A drop of 0.7 nats means half as likely.",
  "drop in BLEU": "How much the translations lose with a wrong picture. ± is the standard deviation over the shuffles, each of which deals the pictures out anew.",
  grounding: "How often the model gives most weight to the right box for a head word, which is the word that names the thing in its phrase.",
};
const SENTENCE_TERMS = {
  region: "A box in the photograph. Point at an underlined word, or reach it with Tab, to see its regions.",
  "orange mark": "A word that the system it is compared with does not have there. ∅ stands where words are missing.",
  "ambiguous word": "A bold word has several translations. It comes from the list that the report was given with --lta.",
  search: "It finds whole words, and a * stands for any letters.",
};

function table({ header, rows, notes }, className, best = []) {
  const isBest = (row, column) => best.some(([r, c]) => r === row && c === column);
  const cell = (row) => (text, column) => element("td", {}, isBest(row, column) ? element("strong", {}, text) : text);
  const body = element("table", { className },
    element("tr", {}, header.map((text) => element("th", {}, text))),
    rows.map((cells, row) => element("tr", {}, cells.map(cell(row)))));
  return [
    element("div", { className: "scroll", tabIndex: 0 }, body),
    notes.map((note) => element("p", { className: "note" }, note)),
  ];
}

const explained = (texts) => element("ul", { className: "explained" }, texts.map((text) => element("li", {}, text)));
const defined = (terms) => Object.entries(terms).map(([name, meaning]) => [element("b", {}, `${name}: `), meaning]);

// The positions of the words that a longest common subsequence with the other list leaves out.
function differing(words, other) {
  const longest = Array.from({ length: words.length + 1 }, () => new Uint16Array(other.length + 1));
  for (let i = words.length; i--; ) {
    for (let j = other.length; j--; ) {
      longest[i][j] = words[i] === other[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const [added, gaps] = [new Set(), new Set()];
  for (let i = 0, j = 0; i < words.length || j < other.length; ) {
    if (i < words.length && words[i] === other[j]) [i, j] = [i + 1, j + 1];
    else if (i < words.length && (j === other.length || longest[i + 1][j] >= longest[i][j + 1])) added.add(i++);
    else {
      if (!added.has(i - 1)) gaps.add(i);
      j++;
    }
  }
  return { added, gaps };
}

const folded = (text) => text.normalize().toLowerCase();

// Whole words, one after another. A star stands for any letters.
function searchPattern(query) {
  const letter = "[\\p{L}\\p{M}\\p{N}]";
  const escaped = folded(query).trim().replace(/[.+?^${}()|[\]\\]/g, "\\$&");
  const words = escaped.replace(/\*+/g, `${letter}*`).replace(/\s+/g, " ");
  return /[^\s*]/.test(query) ? new RegExp(`(?<!${letter})${words}(?!${letter})`, "gu") : null;
}

// The positions of the words that the pattern touches.
function hits(words, pattern) {
  const [matched, lowered] = [new Set(), words.map(folded)];
  for (const match of pattern ? lowered.join(" ").matchAll(pattern) : []) {
    let start = 0;
    lowered.forEach((word, at) => {
      if (start < match.index + match[0].length && match.index < start + word.length) matched.add(at);
      start += word.length + 1;
    });
  }
  return matched;
}

const shownWord = (word, isHit) => (isHit ? element("span", { className: "hit" }, word) : word);

function figure(sentence) {
  const boxes = sentence.regions.map(({ box, label }, number) => {
    const [x0, y0, x1, y1] = box ?? [0, 0, 0, 0];
    const style = { left: `${x0}%`, top: `${y0}%`, width: `${x1 - x0}%`, height: `${y1 - y0}%` };
    const tag = element("span", {}, String(number + 1), element("i", {}, ` ${label}`));
    return element("div", { className: "box", style, hidden: !box }, tag);
  });
  const [width, height] = sentence.size ?? [4, 1];
  const picture = sentence.photo
    ? element("img", { src: sentence.photo, alt: `The photograph ${sentence.image}` })
    : element("p", { className: "note" }, "no photograph");
  const style = { aspectRatio: `${width} / ${height}`, maxWidth: `min(25rem, var(--tallest) * ${width / height})` };
  return [element("figure", { style }, picture, boxes), boxes];
}

// Hovering over the node, or focusing it, lights up these regions.
function lighting(node, boxes) {
  boxes.forEach((box) => (box.lighters ??= []).push(node));
  const light = () => boxes.forEach((box) =>
    box.classList.toggle("lit", box.lighters.some((lighter) => lighter.isPointedAt || lighter === document.activeElement)));
  const point = (isPointedAt) => () => light(Object.assign(node, { isPointedAt }));
  const onfocus = () => {
    light();
    if (node.matches(":focus-visible")) showTogether(boxes[0].parentNode, node);
  };
  return Object.assign(node, { tabIndex: 0, onmouseenter: point(true), onmouseleave: point(false), onfocus, onblur: light });
}

// The picture sticks to the top of its card, so there is a place at which both are in view.
function showTogether(picture, node) {
  const isAbove = getComputedStyle(picture.parentNode).display === "block";
  node.style.scrollMarginTop = `calc(var(--bar) + ${isAbove ? picture.offsetHeight + 16 : 8}px)`;
  for (const target of [node, picture, node]) target.scrollIntoView({ block: "nearest" });
}

function source(sentence, boxes, pattern) {
  const matched = hits(sentence.words, pattern);
  return sentence.words.map((word, position) => {
    const linked = boxes.filter((_, number) => sentence.regions[number].tokens.includes(position));
    const node = element(sentence.ambiguous.includes(folded(word)) ? "b" : "span", {}, shownWord(word, matched.has(position)));
    if (linked.length) lighting(node, linked).className = "linked";
    return [node, " "];
  });
}

function translation(words, base, pattern) {
  const [matched, { added, gaps }] = [hits(words, pattern), differing(words, base)];
  const gap = (at) => gaps.has(at) && [element("mark", {}, "∅"), " "];
  const marked = (word, at) => (added.has(at) ? element("mark", {}, word) : word);
  return [words.map((word, at) => [gap(at), marked(shownWord(word, matched.has(at)), at), " "]), gap(words.length)];
}

function weights(sentence, values, system, boxes) {
  const details = element("details", {}, element("summary", {}, `${system}: words by regions`));
  details.ontoggle = () => {
    if (details.children.length > 1) return;
    const head = element("tr", {}, element("th"), sentence.words.map((w) => element("th", {}, w)));
    const rows = sentence.regions.map((region, number) => {
      const name = lighting(element("th", {}, `${number + 1} ${region.label}`), [boxes[number]]);
      const cells = values.map((row, position) =>
        element("td", {
          className: region.tokens.includes(position) ? "own" : "",
          style: { background: `rgb(11 99 197 / ${row[number]}%)`, color: row[number] > 60 ? "#fff" : "" },
        }, String(row[number])));
      return element("tr", {}, name, cells);
    });
    details.append(
      element("div", { className: "scroll" }, element("table", { className: "weights" }, head, rows)),
      element("p", { className: "note" }, "How much weight the model gives each region for each word, in percent. A word's own regions are framed."),
    );
  };
  return details;
}

function card(sentence, pattern, base, compared, isFilteredOut) {
  const [picture, boxes] = figure(sentence);
  const [sourceLang, targetLang] = data.langs;
  const entry = (name, lang, text) => [element("dt", {}, name), element("dd", { lang, dir: direction(lang) }, text)];
  const [reference, shown] = [sentence.reference.split(" "), [...new Set([base, ...compared])]];
  return element("article", { className: "card", id: `line-${sentence.line}`, tabIndex: -1 }, picture, element("div", {},
    element("p", { className: "note" }, `line ${sentence.line}`, sentence.image && `, ${sentence.image}`,
      isFilteredOut && ". It does not pass the filters, and is here because you went to it."),
    element("dl", {},
      entry("source", sourceLang, source(sentence, boxes, pattern)),
      entry("reference", targetLang, translation(reference, reference, pattern)),
      shown.map((at) => entry(data.systems[at], targetLang, translation(sentence.outputs[at], sentence.outputs[base], pattern)))),
    shown.map((at) => sentence.weights[at] && weights(sentence, sentence.weights[at], data.systems[at], boxes))));
}

function addBrowser(parent) {
  let page = 0;
  const list = element("div", { id: "sentences" });
  const restart = () => show(0);
  const checkbox = (id) => element("input", { type: "checkbox", id, onchange: restart });
  const options = () => data.systems.map((name, value) => element("option", { value }, name));
  // These are kept in the address, so that a reload or a link brings them back.
  const fields = {
    differs: checkbox("differs"),
    ambiguous: checkbox("ambiguous"),
    photos: checkbox("photos"),
    search: element("input", { type: "search", id: "search", oninput: restart, size: 12, title: "Whole words. A * stands for any letters." }),
    system: element("select", { id: "system", onchange: restart }, element("option", { value: "" }, "all systems"), options()),
    base: element("select", { id: "base", onchange: restart }, options()),
  };
  const line = element("input", { type: "number", id: "line", min: 1, enterKeyHint: "go", oninput: () => line.setCustomValidity("") });
  const pagers = ["", "-below"].map((place) => [
    element("button", { id: `previous${place}`, onclick: () => turn(-1) }, "Previous"),
    element("span", { id: `count${place}`, role: place ? "none" : "status" }),
    element("button", { id: `next${place}`, onclick: () => turn(1) }, "Next")]);
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  fields.ambiguous.disabled = !data.has_list;

  // A sentence that is `wanted` is shown whatever the filters say, until the page or a filter changes.
  function show(number, wanted) {
    const { differs, ambiguous, photos, search, system } = fields;
    const [pattern, base] = [searchPattern(search.value), Number(fields.base.value)];
    const compared = system.value ? [Number(system.value)] : [...data.systems.keys()];
    const texts = (sentence) => [sentence.words, [sentence.reference], ...[base, ...compared].map((at) => sentence.outputs[at])];
    const passes = (sentence) =>
      (!differs.checked || compared.some((at) => sentence.outputs[at].join(" ") !== sentence.outputs[base].join(" "))) &&
      (!ambiguous.checked || sentence.ambiguous.length) && (!photos.checked || sentence.photo) &&
      (!pattern || texts(sentence).some((words) => folded(words.join(" ")).search(pattern) >= 0));
    const chosen = data.sentences.filter((sentence) => sentence === wanted || passes(sentence));
    if (wanted) number = Math.floor(chosen.indexOf(wanted) / PAGE);
    page = Math.max(0, Math.min(number, Math.ceil(chosen.length / PAGE) - 1));
    const [start, end] = [page * PAGE, Math.min(chosen.length, (page + 1) * PAGE)];
    const barWasAt = controls.getBoundingClientRect().top;
    list.replaceChildren(...chosen.slice(start, end).map((sentence) => card(sentence, pattern, base, compared, !passes(sentence))));
    for (const [previous, count, next] of pagers) {
      count.textContent = chosen.length ? `${start + 1} to ${end} of ${chosen.length}` : "none";
      previous.disabled = page === 0;
      next.disabled = end === chosen.length;
    }
    const kept = [...Object.entries(fields).map(([name, field]) => [name, field[property(field)]]), ["page", page], ["line", wanted?.line]];
    const address = new URLSearchParams(kept.filter(([, value]) => value));
    history.replaceState(null, "", `#${address}`);
    history.scrollRestoration = wanted ? "manual" : "auto";
    // The new sentences start under the bar, which stays where the person is typing.
    scrollBy(0, controls.parentNode.getBoundingClientRect().top - barWasAt);
    if (!wanted) return;
    const node = document.getElementById(`line-${wanted.line}`);
    node.focus({ preventScroll: true });
    node.scrollIntoView();
  }

  function turn(step) {
    const isBelow = document.activeElement.id.endsWith("-below");
    show(page + step);
    if (isBelow || list.getBoundingClientRect().top < 0) controls.parentNode.scrollIntoView();
    if (isBelow || !controls.contains(document.activeElement) || document.activeElement.disabled) list.firstChild?.focus({ preventScroll: true });
  }

  const sentenceAt = (number) => data.sentences.find((sentence) => sentence.line === Number(number || NaN));

  function goToLine(event) {
    event.preventDefault();
    if (sentenceAt(line.value)) return show(0, sentenceAt(line.value));
    line.setCustomValidity(line.value ? "This line is not among the sentences here." : "Type a line's number.");
    line.reportValidity();
  }

  function restore() {
    const address = new URLSearchParams(location.hash.slice(1));
    for (const [name, field] of Object.entries(fields)) field[property(field)] = address.get(name) ?? "";
    for (const select of [fields.system, fields.base]) select.selectedIndex = Math.max(0, select.selectedIndex);
    line.value = address.get("line") ?? "";
    show(Math.floor(Number(address.get("page"))) || 0, sentenceAt(line.value));
  }

  const label = (...parts) => element("label", {}, parts);
  const controls = element("div", { className: "bar controls" },
    data.systems.length > 1 && [label("compare ", fields.system), label("with ", fields.base)],
    label(fields.differs, " they differ"),
    label(fields.ambiguous, data.has_list ? " ambiguous word" : " ambiguous word (needs --lta)"),
    label(fields.photos, " has a photograph"), label("search ", fields.search),
    element("form", { onsubmit: goToLine }, label("go to line ", line), " ", element("button", { id: "go" }, "Go")),
    element("span", { className: "bar" }, pagers[0]));
  // Whatever is focused or gone to must clear the bar, whose height depends on the window's width.
  function measureBar() {
    const covered = getComputedStyle(controls).position === "sticky" ? controls.offsetHeight : 0;
    list.style.setProperty("--bar", `${covered}px`);
  }
  parent.append(element("section", {}, controls, list, element("nav", { className: "bar" }, pagers[1])));
  new ResizeObserver(measureBar).observe(controls);
  addEventListener("resize", measureBar);
  addEventListener("hashchange", restore);
  measureBar();
  restore();
}

const notes = [
  data.sentences.length < data.sentence_count && `The first ${data.sentences.length} are shown.`,
  data.runs.some((count) => count > 1) && "Where a system has several runs, the sentences are those of run 1, the first that was named.",
];
const verdicts = Object.entries(VERDICTS).filter(([name]) => data.probes.rows.some((row) => row[1].startsWith(name)));
main.append(element("div", {},
  element("h1", {}, data.title),
  element("h2", {}, "Scores"), table(data.scores, "scores", data.best),
  explained([...data.metrics.map((name) => METRICS[name]), data.best.length > 0 && "The best score of each column is bold.", ...defined(SCORE_TERMS)].filter(Boolean)),
  element("h2", {}, "Does the model use the picture?"), table(data.probes, "probes"),
  explained([...defined(Object.fromEntries(verdicts)), ...defined(PROBE_TERMS)]),
  element("h2", {}, "Sentences"),
  element("p", { className: "note" }, notes.filter(Boolean).join(" ")),
  explained(defined(SENTENCE_TERMS))));
addBrowser(main);
