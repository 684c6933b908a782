"""The choice score: how often a word gets the translation that its photograph's describers used."""

from collections.abc import Sequence

import numpy as np
import regex

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.databin.stored.choice_items import ChoiceItem
from fairseq_mmt.text.metrics import Metric, References
from fairseq_mmt.text.moses import unescape

_SECONDS = 2  # for one pattern on one sentence


def is_right(output: str, item: ChoiceItem) -> bool:
    try:
        right, wrong = (
            regex.search(pattern, unescape(output), regex.IGNORECASE, timeout=_SECONDS)
            for pattern in (item.right, item.wrong)
        )
    except TimeoutError:
        raise InputError(
            f'a pattern for "{item.word}" as "{item.answer}" takes too long. Make it simpler.'
        ) from None
    return bool(right and not wrong)


class ChoiceScore(Metric):
    """The mean, over pairs of a word and an answer, of their share of right items.

    So the commonest translation gains nothing. Its statistics have a row for each photograph, since
    the descriptions of one photograph are right or wrong together, and a bootstrap draws rows.
    """

    name, title = "choices", "choice score"

    def __init__(self, items: Sequence[ChoiceItem]) -> None:
        self._items = items
        self._rows = {name: at for at, name in enumerate(dict.fromkeys(i.image for i in items))}
        self.answers = {
            key: at for at, key in enumerate(sorted({(i.word, i.answer) for i in items}))
        }
        # However a guess spreads over a word's answers, their shares add up to one.
        self.chance = 100 * len({word for word, _ in self.answers}) / max(len(self.answers), 1)

    def statistics(self, outputs: Sequence[str], references: References) -> np.ndarray:
        """(photographs, 2 * answers): each answer's right items, and then all its items."""
        counts = np.zeros((len(self._rows), 2, len(self.answers)))
        for output, item in zip(outputs, self._items, strict=True):
            row, column = self._rows[item.image], self.answers[item.word, item.answer]
            counts[row, :, column] += is_right(output, item), 1
        return counts.reshape(len(counts), -1)

    def score(self, totals: np.ndarray) -> float:
        right, items = totals.reshape(2, -1)
        return float(100 * np.mean(right[items > 0] / items[items > 0]))

    def settings(self) -> str:
        listed = fingerprint([item.model_dump() for item in self._items])[:8]
        return f"answers:{len(self.answers)}|photographs:{len(self._rows)}|items:{listed}"
