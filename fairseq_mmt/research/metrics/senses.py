"""The sense score: whether an output writes the sense that its picture shows.

An item's right words are in its correct translation and not in its incorrect one, and its wrong
words the reverse. An output is right if it has a right word and no wrong one, and wrong if the
reverse. A synonym makes it neither.
"""

import re
from collections.abc import Sequence

import numpy as np

from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.text.lemmas import lemmatizer
from fairseq_mmt.text.metrics import Metric, References
from fairseq_mmt.text.moses import unescape

# Articles, demonstratives and possessives follow the noun's gender, and say nothing of its sense.
_AGREEING = {
    "de": r"d(er|ie|as|e[mns])|(k?ein|[mds]ein|ihr|unser|eue?r|dies|jen)(e[mnrs]?)?",
    "fr": r"les|une|des|aux|ce(t|tte|s)|[mts](on|es)|[nv](otre|os)|leurs?",
    "cs": r"t(en|oho|omu|ím|ou|ěch)(to|hle)?|t[aouyé](to|hle)|(m|tv|sv)(ůj|oj[eiíu]|ého|ou|é|á)"
    r"|jeho|jej(í|ich)\w*|[nv](áš|aš\w+)",
}
_WORD = re.compile(r"[^\W\d_]{3,}")


def content_lemmas(text: str, lang: str) -> set[str]:
    agreeing, lemma = re.compile(_AGREEING.get(lang, "")), lemmatizer(lang)
    words = (word for word in _WORD.findall(unescape(text)) if not agreeing.fullmatch(word.lower()))
    return {stem for word in words if len(stem := lemma(word)) >= 3}


def sense_verdict(output: str, correct: str, incorrect: str, lang: str) -> int:
    """1 if right, -1 if wrong, and 0 if neither."""
    if output == output.lower():  # "Glas" and "glas" have different lemmas
        correct, incorrect = correct.lower(), incorrect.lower()
    written, right, wrong = (content_lemmas(text, lang) for text in (output, correct, incorrect))
    return bool(written & (right - wrong)) - bool(written & (wrong - right))


class SenseScore(Metric):
    """The share of right outputs, or with ``right=False`` of wrong ones."""

    def __init__(
        self, correct: Sequence[str], incorrect: Sequence[str], lang: str, right: bool
    ) -> None:
        self._correct, self._incorrect, self._lang = correct, incorrect, lang
        self.name, self.title = ("sense_right", "right") if right else ("sense_wrong", "wrong")
        self.title += " sense"
        self.higher_is_better = right

    def statistics(self, outputs: Sequence[str], references: References) -> np.ndarray:
        wanted = 1 if self.higher_is_better else -1
        items = zip(outputs, self._correct, self._incorrect, strict=True)
        return np.array([(sense_verdict(*item, self._lang) == wanted, 1) for item in items], float)

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals[0] / max(totals[1], 1))

    def settings(self) -> str:
        return f"incorrect:{fingerprint(list(self._incorrect))[:8]}|lemmas:simplemma"
