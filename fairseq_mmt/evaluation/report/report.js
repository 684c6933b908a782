const PAGE = 20;

function table({ header, rows, notes }, className) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const body = element("table", { className }, row("th", header), rows.map((r) => row("td", r)));
  return [
    element("div", { className: "scroll", tabIndex: 0 }, body),
    notes.map((note) => element("p", { className: "note" }, note)),
  ];
}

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
  const style = { aspectRatio: `${width} / ${height}`, maxWidth: `${Math.min(25, (22 * width) / height)}rem` };
  return [element("figure", { style }, picture, boxes), boxes];
}

// Hovering over the node, or focusing it, lights up these regions.
function lighting(node, boxes) {
  const light = (on) => () => boxes.forEach((box) => box.classList.toggle("lit", on));
  node.tabIndex = 0;
  node.onmouseenter = node.onfocus = light(true);
  node.onmouseleave = node.onblur = light(false);
  return node;
}

function source(sentence, boxes) {
  return sentence.words.map((word, position) => {
    const own = boxes.filter((_, number) => sentence.regions[number].tokens.includes(position));
    const node = element(sentence.ambiguous.includes(word) ? "b" : "span", {}, word);
    if (own.length) lighting(node, own).className = "linked";
    return [node, " "];
  });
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
      element("p", { className: "note" }, "Each word's weights in percent. Its own regions are framed."),
    );
  };
  return details;
}

function card(sentence) {
  const [picture, boxes] = figure(sentence);
  const entry = (name, ...text) => [element("dt", {}, name), element("dd", {}, text)];
  const marked = ([text, differs]) => [differs ? element("mark", {}, text || "∅") : text, " "];
  return element("article", { className: "card" }, picture, element("div", {},
    element("p", { className: "note" }, `line ${sentence.line}`, sentence.image && `, ${sentence.image}`),
    element("dl", {},
      entry("source", source(sentence, boxes)),
      entry("reference", sentence.reference),
      data.systems.map((name, number) => entry(name, sentence.outputs[number].map(marked)))),
    sentence.weights.map((each, number) => each && weights(sentence, each, data.systems[number], boxes))));
}

function browser() {
  let page = 0;
  const list = element("div", { id: "sentences" });
  const count = element("span", { id: "count", role: "status" });
  const restart = () => show(0);
  const differs = element("input", { type: "checkbox", id: "differs", onchange: restart });
  const ambiguous = element("input", { type: "checkbox", id: "ambiguous", onchange: restart });
  const photos = element("input", { type: "checkbox", id: "photos", onchange: restart });
  const search = element("input", { type: "search", id: "search", oninput: restart, size: 12 });
  const previous = element("button", { id: "previous", onclick: () => show(page - 1) }, "Previous");
  const next = element("button", { id: "next", onclick: () => show(page + 1) }, "Next");
  ambiguous.disabled = !data.has_list;

  function show(number) {
    const query = search.value.toLowerCase();
    const chosen = data.sentences.filter((each) =>
      (!differs.checked || each.differs) && (!ambiguous.checked || each.ambiguous.length) &&
      (!photos.checked || each.photo) &&
      `${each.words.join(" ")} ${each.reference}`.toLowerCase().includes(query));
    page = number;
    const [start, end] = [page * PAGE, Math.min(chosen.length, (page + 1) * PAGE)];
    list.replaceChildren(...chosen.slice(start, end).map(card));
    count.textContent = chosen.length ? `${start + 1} to ${end} of ${chosen.length}` : "none";
    previous.disabled = page === 0;
    next.disabled = end === chosen.length;
    if (list.getBoundingClientRect().top < 0) list.parentNode.scrollIntoView();
  }

  const label = (...parts) => element("label", {}, parts);
  const controls = element("div", { className: "bar controls" },
    label(differs, " differs from baseline"),
    label(ambiguous, data.has_list ? " ambiguous word" : " ambiguous word (needs --lta)"),
    label(photos, " has a photograph"), label("search ", search), previous, count, next);
  show(0);
  return element("section", {}, controls, list);
}

const shown = data.sentences.length < data.sentence_count ? `The first ${data.sentences.length} are shown. ` : "";
main.append(element("div", {},
  element("h1", {}, data.title),
  element("h2", {}, "Scores"), table(data.scores, "scores"),
  element("h2", {}, "Does the model use the picture?"), table(data.probes, "probes"),
  element("h2", {}, "Sentences"),
  element("p", { className: "note" }, shown,
    `Point at an underlined word to see its regions. Marks show where a system differs from ${data.systems[0]}. Ambiguous words are bold.`),
  browser()));
