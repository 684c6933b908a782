main.append(
  element("h1", {}, "Controls"),
  element("p", {}, "No sentence here should fit its picture. If one does, make the study again with its number after --reject-controls. Do not show this page to raters."),
  element("div", { className: "controls" }, data.map(([number, picture, text]) =>
    element("div", { className: "card" },
      element("img", { src: picture, alt: `The picture of control ${number}` }),
      element("p", {}, element("b", {}, `${number}. `), text)))),
);
