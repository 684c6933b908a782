"""Cuts a text into what the translator is given and what goes round it."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex
from markdown_it.common.html_re import HTML_TAG_RE

# With ``re``, a text of many "<!--" takes time that grows with the square of its length.
_TAG = regex.compile(HTML_TAG_RE.pattern.removeprefix("^"))
_NAME = re.compile(r"</?([\w-]*)")
_NOT_LANGUAGE = ("script", "style", "code", "pre", "svg")
_VOID = ("area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr")
_OPTED_OUT = re.compile(r"""\stranslate\s*=\s*["']?no\b|\sclass\s*=[^=]*\bnotranslate\b""", re.I)
_STAND_IN = re.compile(r"<var>kept(\d+)</var>")


class Pieces(NamedTuple):
    texts: list[str]  # to be translated
    between: list[str]  # one more than those
    kept: Sequence[str] = ()  # the elements that have a stand-in among the texts
    is_escaped: bool = False  # the translations go into HTML as text

    def joined(self, translations: Sequence[str]) -> str:
        written = [html.escape(each, False) if self.is_escaped else each for each in translations]
        text = "".join(a + b for a, b in zip(self.between, [*written, ""], strict=True))
        kept = {str(number): element for number, element in enumerate(self.kept)}
        return _STAND_IN.sub(lambda match: kept.get(match[1], match[0]), text)


def pieces_of(text: str, is_html: bool, reads_markup: bool) -> Pieces:
    """A model that ``reads_markup`` gets whole sentences. Another gets the runs between tags."""
    parts = list(_html_parts(text)) if is_html else [("text", text)]
    if not reads_markup:
        runs = [
            (kind == "text", run)
            for kind, part in parts
            for run in ([part] if is_html else part.splitlines(keepends=True))
        ]
        found = _without_edges(runs)
        texts = [html.unescape(each) for each in found.texts] if is_html else found.texts
        return found._replace(texts=texts, is_escaped=is_html)
    kept: list[str] = []
    whole = ""
    for kind, part in parts:
        if kind == "opted out":  # the ready translator leaves a <var> as it is
            kept.append(part)
            part = f"<var>kept{len(kept) - 1}</var>"
        whole += part
    return _without_edges([(True, whole)])._replace(kept=kept)


def _without_edges(runs: Sequence[tuple[bool, str]]) -> Pieces:
    """Each run says whether it is language. The space round it stays as it is."""
    texts, between = [], [""]
    for is_language, run in runs:
        if is_language and any(map(str.isalpha, html.unescape(run))):
            before, core, after = run.partition(run.strip())
            between[-1] += before
            texts.append(core)
            between.append(after)
        else:
            between[-1] += run
    return Pieces(texts, between)


def _html_parts(text: str) -> Iterator[tuple[str, str]]:
    """Each is "text", "markup" or a whole element that has "opted out"."""
    done, depth, inside, kind = 0, 0, "", ""
    for tag in _TAG.finditer(text):
        name, closes = _NAME.findall(tag[0])[0].lower(), tag[0][1] == "/"
        opens = not closes and name not in _VOID and not tag[0].endswith("/>")
        if depth:
            depth += (opens - closes) * (name == inside)
        else:
            yield "text", text[done : tag.start()]
            done, inside = tag.start(), name
            kind = "opted out" if opens and _OPTED_OUT.search(tag[0]) else "markup"
            depth = int(opens and (kind == "opted out" or name in _NOT_LANGUAGE))
        if not depth:
            yield kind, text[done : tag.end()]
            done = tag.end()
    yield kind if depth else "text", text[done:]
