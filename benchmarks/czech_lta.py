"""Makes a Czech list of ambiguous words as Specia et al. 2021 did, whose own list is not public.

Word alignment gives a dictionary, which --candidates prints. czech_lta.txt has what is left of it
after a check for different meanings. The list is written in the format of MLT's full lists.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.files import read_lines, write_lines
from fairseq_mmt.databin.corpora.multi30k import read_multi30k
from fairseq_mmt.databin.steps.choices.alignment import UNALIGNED, align
from fairseq_mmt.text.content_words import content_word_test
from fairseq_mmt.text.lemmas import lemmatizer

CHECKED = Path(__file__).with_suffix(".txt")
# MLT counts its lines through test 2017, which has no Czech, and then through these.
FIRST_LINE = {"train": 1000, "valid": 30_000, "test": 31_014}
LEAST_COUNT, LEAST_SHARE = 8, 0.04  # of a translation in train


class Translation(NamedTuple):
    word: str
    lemma: str
    line: int


def aligned_translations(multi30k: Path) -> Iterator[Translation]:
    """Of the English content words, as lemmas. Both directions of the alignment must agree."""
    splits = [
        s for s in read_multi30k(multi30k, "en", "cs", None, [], False) if s.name in FIRST_LINE
    ]
    lines = [FIRST_LINE[split.name] + line - 1 for split in splits for line in split.lines]
    english = [[*map(lemmatizer("en"), s.words)] for split in splits for s in split.sentences]
    czech = [[*map(lemmatizer("cs"), words)] for split in splits for words in split.targets or ()]
    is_content_word = content_word_test("en")
    sentences = zip(
        lines, english, czech, align(english, czech), align(czech, english), strict=True
    )
    for line, source, target, forward, backward in sentences:
        for at, (word, place) in enumerate(zip(source, forward, strict=True)):
            if place != UNALIGNED and backward[place] == at and is_content_word(word):
                yield Translation(word, target[place], line)


def candidates(translations: list[Translation]) -> Iterator[str]:
    """Each word that has several frequent translations in train, with their counts."""
    by_word: dict[str, Counter[str]] = defaultdict(Counter)
    for word, lemma, line in translations:
        by_word[word][lemma] += line < FIRST_LINE["valid"]
    for word, counts in sorted(by_word.items()):
        least = max(LEAST_COUNT, LEAST_SHARE * counts.total())
        frequent = [f"{lemma}:{count}" for lemma, count in counts.most_common() if count >= least]
        if len(frequent) > 1:
            yield " ".join([word, *frequent])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multi30k", type=Path, help="a clone of Multi30K")
    parser.add_argument("--output", type=Path, default=Path("runs/ENCS_LTA.txt"))
    parser.add_argument("--candidates", action="store_true", help="print the unchecked dictionary")
    args = parser.parse_args()
    translations = list(aligned_translations(args.multi30k))
    if args.candidates:
        print(*candidates(translations), sep="\n")
        return
    rows = (line.split() for line in read_lines(CHECKED) if not line.startswith("#"))
    checked = {(word, lemma) for word, *lemmas in rows for lemma in lemmas}
    items = [item for item in translations if (item.word, item.lemma) in checked]
    write_lines(args.output, (f"{word} {lemma} {line}" for word, lemma, line in items))
    in_test = [item.word for item in items if item.line >= FIRST_LINE["test"]]
    print(f"wrote {args.output}: test 2016 has {len(in_test)} items of {len(set(in_test))} words")


if __name__ == "__main__":
    main()
