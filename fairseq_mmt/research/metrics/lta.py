"""Lexical translation accuracy: how often an ambiguous word gets the right translation."""

from collections.abc import Sequence

import numpy as np

from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.research.metrics.lta_lists import Item, LtaList
from fairseq_mmt.text.lemmas import readings
from fairseq_mmt.text.metrics import Metric, References


class Lta(Metric):
    """``wmt18`` counts accepted words as whole tokens.

    ``paper`` compares lemmas, and takes a point off for another known translation of the word.
    """

    name, title = "lta", "LTA"

    def __init__(self, listed: LtaList, lang: str, form: str | None = None) -> None:
        self.listed = listed
        self._form = form or listed.usual_form
        self._lang = lang

    def statistics(self, outputs: Sequence[str], references: References) -> np.ndarray:
        # Lists are in lower case. Against lower-cased references, a capital is a miss.
        if any(line != line.lower() for line in references[0]):
            outputs = [output.lower() for output in outputs]
        rows = [
            (sum(self._points(item, output.split()) for item in items), len(items))
            for output, items in zip(outputs, self.listed.items, strict=True)
        ]
        return np.array(rows, np.float64)

    def _points(self, item: Item, words: list[str]) -> int:
        if self._form == "wmt18":
            return not set(item.accepted).isdisjoint(words)
        lemmas = {form for word in words for form in readings(word, self._lang)}

        def has_any(candidates: Sequence[str] | set[str]) -> bool:
            return any(readings(word, self._lang) & lemmas for word in candidates)

        return 1 if has_any(item.accepted) else -has_any(self.listed.translations[item.source])

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals[0] / max(totals[1], 1))

    def settings(self) -> str:
        items = self.listed.items
        lemmas = "|lemmas:simplemma" if self._form == "paper" else ""
        return (
            f"form:{self._form}|items:{sum(map(len, items))}|list:{fingerprint(items)[:8]}{lemmas}"
        )
