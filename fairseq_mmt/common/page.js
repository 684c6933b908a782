"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

// Strings among the children become text nodes, so users' text is never read as markup.
function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name === "role" || name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

// By the language's usual script, since a sentence in Arabic may well open with a Latin name.
function direction(lang) {
  try {
    const { script } = new Intl.Locale(lang.replaceAll("_", "-")).maximize();
    return script ? (/^(Arab|Hebr|Thaa|Syrc|Nkoo|Adlm|Rohg)$/.test(script) ? "rtl" : "ltr") : "auto";
  } catch {
    return "auto";
  }
}
