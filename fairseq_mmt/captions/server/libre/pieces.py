"""Cuts a text into what the translator is given and what goes round it."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

from fairseq_mmt.captions.clean.html_tags import html_parts

_STAND_IN = re.compile(r"<var>kept(\d+)</var>")


class Pieces(NamedTuple):
    texts: list[str]  # to be translated
    between: list[str]  # one more than those
    opted_out: Sequence[str] = ()  # the elements that have a stand-in among the texts
    is_escaped: bool = False  # the translations go into HTML as text

    def joined(self, translations: Sequence[str]) -> str:
        written = [html.escape(text, False) if self.is_escaped else text for text in translations]
        text = "".join(a + b for a, b in zip(self.between, [*written, ""], strict=True))
        elements = {str(number): element for number, element in enumerate(self.opted_out)}
        return _STAND_IN.sub(lambda match: elements.get(match[1], match[0]), text)


def pieces_of(text: str, is_html: bool, reads_markup: bool) -> Pieces:
    """A model that ``reads_markup`` gets whole sentences. Another gets the runs between tags."""
    parts = list(html_parts(text)) if is_html else [("text", text)]
    if not reads_markup:
        runs = [
            (kind == "text", run)
            for kind, part in parts
            for run in ([part] if is_html else part.splitlines(keepends=True))
        ]
        pieces = _without_edges(runs)
        texts = [html.unescape(run) for run in pieces.texts] if is_html else pieces.texts
        return pieces._replace(texts=texts, is_escaped=is_html)
    opted_out: list[str] = []
    whole = ""
    for kind, part in parts:
        if kind == "opted out":  # the ready translator leaves a <var> as it is
            opted_out.append(part)
            part = f"<var>kept{len(opted_out) - 1}</var>"
        whole += part
    return _without_edges([(True, whole)])._replace(opted_out=opted_out)


def _without_edges(runs: Sequence[tuple[bool, str]]) -> Pieces:
    """Pieces of (is language, text) runs. The spaces round a run are not translated."""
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
