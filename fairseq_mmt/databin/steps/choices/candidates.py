"""What a source word may be translated as, by the corpus's own pairs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from fairseq_mmt.common.sentence import Box, Sentence
from fairseq_mmt.databin.steps.choices.alignment import UNALIGNED, Words, align

# Gives a word's lemma, and the empty string for a word that names no thing.
Lemma = Callable[[str], str]
_FEWEST_BOXES = 10
_KIND_SHARE = 0.15


def aligned_translations(
    sources: Sequence[Words], targets: Sequence[Words], source_lemma: Lemma, target_lemma: Lemma
) -> dict[str, Counter[str]]:
    """For each source lemma, how often it is aligned both ways with each target lemma."""
    counts = defaultdict[str, Counter[str]](Counter)
    pairs = zip(sources, targets, align(sources, targets), align(targets, sources), strict=True)
    for source, target, forward, backward in pairs:
        for at, place in enumerate(forward.tolist()):
            if place != UNALIGNED and backward[place] == at:
                word, translation = source_lemma(source[at]), target_lemma(target[place])
                if word and translation:
                    counts[word][translation] += 1
    return dict(counts)


def kinds(descriptions: Iterable[Sequence[Sentence]], lemma: Lemma) -> Mapping[str, list[str]]:
    """By word, the rarer words for things that are often called by it too: a jersey is a shirt.

    ``descriptions`` has those of each picture. Two words name one thing if they share a box.
    """
    boxes, shared = Counter[str](), Counter[tuple[str, str]]()
    for sentences in descriptions:
        names = defaultdict[Box, set[str]](set)
        for sentence in sentences:
            for region in sentence.regions:
                names[region.box] |= {lemma(sentence.words[head]) for head in region.heads} - {""}
        for words in names.values():
            boxes.update(words)
            shared.update((word, other) for word in words for other in words)
    rarer = defaultdict[str, list[str]](list)
    for (word, kind), count in sorted(shared.items()):
        if _FEWEST_BOXES <= boxes[kind] < boxes[word] and count >= _KIND_SHARE * boxes[kind]:
            rarer[word].append(kind)
    return rarer
