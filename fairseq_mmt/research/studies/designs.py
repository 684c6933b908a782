"""Chooses the items of each kind of study."""

import random
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.studies.material import Material, sample

CONTROLS = 30
_CONTROL_TRIES = 5
_Shown = Mapping[str, str | list[str]]


class Item(NamedTuple):
    sentence: int  # whose picture is shown
    shown: _Shown  # all that a rater's file holds of it
    secret: Mapping[str, object]  # what only the key holds


def pairwise(
    material: Material, systems: Mapping[str, Sequence[str]], count: int, chance: random.Random
) -> list[Item]:
    """For each other system, sentences on which it differs from the first, the baseline."""
    (baseline, base), *others = systems.items()
    items, photographed = [], material.with_photographs()
    for name, outputs in others:
        differing = [at for at in photographed if outputs[at].split() != base[at].split()]
        what = f"photographed sentences on which {name} differs"
        for at in sample(differing, count, chance, what):
            shown: _Shown = {"source": material.source(at), "texts": [outputs[at], base[at]]}
            items.append(Item(at, shown, {"system": name, "baseline": baseline}))
    if not items:
        raise InputError(f"no system differs from {baseline} on a sentence with a photograph.")
    return items


def rating(
    material: Material,
    translations: Sequence[str],
    descriptions: Sequence[Sequence[str]],
    count: int,
    chance: random.Random,
) -> list[Item]:
    """Each picture's translation, and the description that is closest to it in length."""
    items, photographed = [], material.with_photographs()
    described = [at for at in photographed if translations[at] and any(d[at] for d in descriptions)]
    for at in sample(described, count, chance, "described photographs"):
        length = len(translations[at].split())
        candidates = [lines[at] for lines in descriptions if lines[at]]
        closest = min(candidates, key=lambda text: abs(len(text.split()) - length))
        for kind, text in (("description", closest), ("translation", translations[at])):
            items.append(Item(at, {"text": text}, {"type": kind, "length": len(text.split())}))
    return items


def controls(
    material: Material,
    descriptions: Sequence[Sequence[str]],
    items: Sequence[Item],
    rejected: Collection[int],
    chance: random.Random,
) -> list[Item]:
    """Pictures with a wrong description: of a few, the one that shares fewest words with theirs.

    Pictures and sentences are not those of real items, if there are enough, since meeting one
    twice would give the control away.
    """
    described = [at for at in material.with_photographs() if descriptions[0][at]]
    used = {item.sentence for item in items}
    spare = [at for at in described if at not in used]
    pool = spare if len(spare) >= CONTROLS else described
    if len({material.images[at] for at in pool}) < 2:
        raise InputError(
            "a control needs another picture's description, and there is only one picture."
        )

    def words(at: int) -> set[str]:
        text = " ".join(lines[at] for lines in descriptions)
        return {word.strip(".,").lower() for word in text.split() if len(word) > 3}

    chance.shuffle(pool)
    mismatches: list[Item] = []
    for number in range(1, CONTROLS + len(rejected) + 1):
        at = pool[(number - 1) % len(pool)]
        others = [other for other in pool if material.images[other] != material.images[at]]
        tried = chance.sample(others, min(_CONTROL_TRIES, len(others)))
        wrong = min((len(words(at) & words(other)), other) for other in tried)[1]
        if number not in rejected:
            mismatches.append(Item(at, {"text": descriptions[0][wrong]}, {"control": number}))
    return mismatches


def direct(
    material: Material, systems: Mapping[str, Sequence[str]], count: int, chance: random.Random
) -> list[Item]:
    """An item for each distinct translation, so systems that agree share its scores."""
    items = []
    for at in sample(material.with_photographs(), count, chance, "photographed sentences"):
        for text in dict.fromkeys(outputs[at] for outputs in systems.values()):
            names = [name for name, outputs in systems.items() if outputs[at] == text]
            shown = {"source": material.source(at), "text": text}
            items.append(Item(at, shown, {"systems": names}))
    return items


def writing(
    material: Material, drafts: Sequence[str] | None, count: int | None, chance: random.Random
) -> list[Item]:
    """Items for post-editing ``drafts`` or, without any, for translating from scratch."""
    return [
        Item(at, {"source": material.source(at), "text": drafts[at] if drafts else ""}, {})
        for at in sample(material.with_photographs(), count, chance, "photographed sentences")
    ]
