"""Lists of ambiguous words, in the three formats of MLT (Lala and Specia 2018)."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint, read_lines
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.text.lemmas import readings

# The first index and the size of test 2017, train, val and test 2016 in MLTD_full.
_BLOCKS = ((0, 1000), (1000, 29000), (30000, 1014), (31014, 1000))
# On its own test set a list agrees with over 90% of the references, on another with under 10%.
_LEAST_AGREEMENT = 0.5
# It has some stray capitals, which the official scores count as misses. Other lists are lowered.
_WMT18_LIST = "77c13d407996aad9"


class Item(NamedTuple):
    source: str
    accepted: tuple[str, ...]


class LtaList(NamedTuple):
    items: list[list[Item]]  # for each sentence of the test set
    translations: dict[str, set[str]]  # of each source word, over the whole file
    usual_form: str


class _Row(NamedTuple):
    item: Item
    place: int | tuple[str, ...]  # an index, or the source, the target and the picture


def read_lta_list(path: Path, test_set: TestSet) -> LtaList:
    numbered = [(n, line) for n, line in enumerate(read_lines(path), 1) if line.strip()]
    if not numbered:
        raise InputError(f"{path} is empty. It needs one ambiguous word a line.")
    if fingerprint([line.split() for _, line in numbered]) != _WMT18_LIST:
        numbered = [(number, line.lower()) for number, line in numbered]
    has_sentences = "|" in numbered[0][1]
    rows = [_parse(line, has_sentences, f"{path}, line {number}") for number, line in numbered]
    translations: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        translations[row.item.source].update(row.item.accepted)
    last = max(row.place if isinstance(row.place, int) else 0 for row in rows)
    count = test_set.original_count
    is_full = count <= last and _BLOCKS[-1][0] <= last < sum(_BLOCKS[-1])
    if has_sentences:
        candidates = [_by_sentence(rows, test_set)]
    elif is_full:
        candidates = [_by_index(rows, test_set, at) for at, size in _BLOCKS if count in (size, 0)]
    elif last < count or not count:
        candidates = [_by_index(rows, test_set, 0)]
    else:
        raise InputError(
            f"{path} names line {last:,} (from 0), but {test_set.name} has {count:,} lines. "
            "It is a list for another test set."
        )
    agreements = [_agreement(items, test_set) for items in candidates]
    if max(agreements, default=0) < _LEAST_AGREEMENT:
        raise InputError(
            f"{path} is a list for another test set or language: {test_set.name} holds "
            f"{max(agreements, default=0):.0%} of its translations. For references that are part "
            "of a test set, give --data or --lines. MLT has no list for Czech: "
            "benchmarks/czech_lta.py makes one."
        )
    items = candidates[agreements.index(max(agreements))]
    return LtaList(items, dict(translations), "paper" if has_sentences or is_full else "wmt18")


def _parse(line: str, has_sentences: bool, place: str) -> _Row:
    if has_sentences:
        fields = [" ".join(field.split()) for field in line.split("|")]
        if len(fields) == 5 and all(fields):
            return _Row(Item(fields[0], (fields[1],)), tuple(fields[2:]))
        raise InputError(
            f"{place}: expected word | translation | source sentence | target sentence | picture."
        )
    fields = line.split()
    if len(fields) < 3 or not fields[-1].isdecimal() or len(fields[-1]) > 9:
        raise InputError(
            f"{place}: expected a word, its accepted translations and a line number from 0, "
            "parted by spaces, like: hat hut 17"
        )
    return _Row(Item(fields[0], tuple(fields[1:-1])), int(fields[-1]))


def _by_index(rows: list[_Row], test_set: TestSet, first: int) -> list[list[Item]]:
    by_place = defaultdict(list)
    for row in rows:
        by_place[row.place].append(row.item)
    return [by_place[first + line - 1] for line in test_set.lines]


def _by_sentence(rows: list[_Row], test_set: TestSet) -> list[list[Item]]:
    """Each sentence's items, matched by its picture and source, or else by its reference."""
    by_source, by_target = defaultdict(list), defaultdict(list)
    for item, place in rows:
        assert isinstance(place, tuple)
        by_source[place[0], place[2]].append(item)
        by_target[place[1]].append(item)
    items = [by_target[reference.lower()] for reference in test_set.references[0]]
    if test_set.sources and test_set.images:
        keys = zip(map(str.lower, test_set.sources), map(str.lower, test_set.images), strict=True)
        items = [by_source[key] or fallback for key, fallback in zip(keys, items, strict=True)]
    expected = len(rows) * len(items) / (test_set.original_count or test_set.lines[-1])
    # A few sentences of one test set are in another too.
    return items if sum(map(len, items)) >= expected / 4 else []


def _agreement(items: list[list[Item]], test_set: TestSet) -> float:
    lang, hits = test_set.lang, []
    for listed, reference in zip(items, test_set.references[0], strict=False):
        known = {form for word in reference.split() if listed for form in readings(word, lang)}
        hits += [any(readings(w, lang) & known for w in item.accepted) for item in listed]
    return sum(hits) / max(len(hits), 1)
