"""English sentences with people's translations."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sacrebleu.metrics import BLEU, CHRF

from benchmarks.ready.data import commute, data_folder, multi30k_file
from fairseq_mmt.common.files import read_lines

NAMES = ("wmt24-de", "news-de", "news-fr", "val-de", "val-fr", "commute-de", "commute-fr")
STRONG_SYSTEMS = {"gpt4_de": "GPT-4", "online_b_de": "ONLINE-B"}  # in wmt24.jsonl
_PLAIN_MARKS = str.maketrans(dict.fromkeys("’‘‚", "'") | dict.fromkeys("„“”«»", '"'))


class TestSet(NamedTuple):
    name: str
    sources: list[str]
    references: list[list[str]]  # one list for each translator

    @property
    def lang(self) -> str:
        return self.name.rpartition("-")[2]

    def scores(self, outputs: Sequence[str]) -> tuple[float, float]:
        """chrF and BLEU, with sacreBLEU's defaults."""
        chrf, bleu = (kind().corpus_score(outputs, self.references) for kind in (CHRF, BLEU))
        return chrf.score, bleu.score

    def chrf_of_words(self, outputs: Sequence[str]) -> float:
        """With plain apostrophes and quotation marks on both sides, so that only words count."""
        written, *references = (
            [line.translate(_PLAIN_MARKS) for line in lines]
            for lines in (outputs, *self.references)
        )
        return CHRF().corpus_score(written, references).score

    def sentence_chrf(self, number: int, output: str) -> float:
        return CHRF().sentence_score(output, [lines[number] for lines in self.references]).score


def rows(name: str) -> list[dict[str, str]]:
    return [*map(json.loads, read_lines(data_folder() / "human" / f"{name}.jsonl"))]


def test_set(name: str, every: int = 1) -> TestSet:
    """With ``every``, only each so-manieth sentence."""
    kind, _, lang = name.partition("-")
    if kind == "val":
        columns = [read_lines(multi30k_file(f"raw/val.{side}")) for side in ("en", lang)]
    elif kind == "commute":
        tuning = [item for item in commute(lang) if item.is_tuning]
        columns = [[item.sentence for item in tuning], [item.reference for item in tuning]]
    else:
        table = rows("ntrex" if kind == "news" else kind)
        columns = [
            [row[key] for row in table] for key in ("en", lang, f"{lang}_b") if key in table[0]
        ]
    sources, *references = (list(column[::every]) for column in columns)
    return TestSet(name, sources, references)
