"""The job of ``choices``: each photograph's labels, and test items for the choice score."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence_json import to_json
from fairseq_mmt.databin.corpora.descriptions import Description
from fairseq_mmt.databin.steps.choices.alignment import Words
from fairseq_mmt.databin.steps.choices.described import DescribedPictures
from fairseq_mmt.databin.steps.choices.lexicon import Dictionary, LexiconLearner
from fairseq_mmt.databin.steps.choices.rivals import majority
from fairseq_mmt.databin.steps.settings import ChoicesSettings
from fairseq_mmt.databin.stored.choice_items import ChoiceItem
from fairseq_mmt.databin.stored.choice_lexicon import SHORTEST_COMPOUND_END, ChoiceLexicon, OpenWord
from fairseq_mmt.databin.stored.choices import Choices, write_choices
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.splits import StoredSplit

_FEWEST_LABELS = 6  # of a translation
_FEWEST_AGREEING = 2  # describers of an item
_FEWEST_PHOTOGRAPHS = 2  # of a split, for each answer of an item


def add_choices(
    databin: DataBin, settings: ChoicesSettings, dictionary: Dictionary | None
) -> Choices:
    """Learns the open words and their labels from the pictures of train, and stores them."""
    origin = settings.origin(databin)
    described = DescribedPictures(databin, "train", settings.descriptions, settings.entities)
    if not described.targets:
        raise InputError(
            f"{settings.descriptions} describes no picture of train in {databin.target_lang}. "
            "Check the language and the pictures' names. Multi30K has descriptions in German only."
        )
    sentences = list(LinkSet(databin, HUMAN).split("train"))
    targets = [line.split() for line in StoredSplit(databin, "train").references]
    lexicon = LexiconLearner(sentences, targets, described, dictionary).learn()
    said = {name: [s.words for s in texts] for name, texts in described.sources.items()}
    for sentence in sentences:
        said.get(sentence.image or "", []).append(sentence.words)
    _count(lexicon, _labels(lexicon, said, described))
    for word in lexicon.words:
        word.translations = [t for t in word.translations if t.photographs >= _FEWEST_LABELS]
    lexicon = ChoiceLexicon.checked(
        {"words": [w.model_dump() for w in lexicon.words if w.translations[1:]]}
    )
    if not lexicon.words:
        raise InputError(
            f"no word has two translations that the describers in {settings.descriptions} keep "
            "apart. That takes at least two descriptions of each picture, and more pictures."
        )
    choices = Choices(lexicon=lexicon, labels=_labels(lexicon, said, described))
    _count(lexicon, choices.labels)
    write_choices(databin, choices, origin)
    return choices


def _votes(
    name: str, word: OpenWord, said: Iterable[Words], described: DescribedPictures
) -> Counter[int]:
    """Describers' votes, or none if unclear: beside "water", a "Welle" may be the "wave"."""
    votes = described.votes(name, word)
    beside = {other for words in said if not {*words}.isdisjoint(word.spellings) for other in words}
    is_clear = all(beside.isdisjoint(word.translations[number].also_for) for number in votes)
    return votes if is_clear else Counter()


def _labels(
    lexicon: ChoiceLexicon, said: Mapping[str, Sequence[Words]], described: DescribedPictures
) -> dict[str, dict[str, int]]:
    """By picture and open word, its majority translation. ``said`` has the source sentences."""
    labels = defaultdict[str, dict[str, int]](dict)
    for name, sentences in said.items():
        words = {w.word: w for words in sentences for w in lexicon.open_words(words).values()}
        for word in words.values():
            if (label := majority(_votes(name, word, sentences, described))) is not None:
                labels[name][word.word] = label
    return dict(labels)


def _count(lexicon: ChoiceLexicon, labels: Mapping[str, Mapping[str, int]]) -> None:
    counts = Counter(label for by_word in labels.values() for label in by_word.items())
    for word in lexicon.words:
        for number, translation in enumerate(word.translations):
            translation.photographs = counts[word.word, number]


def summary(choices: Choices) -> Iterator[str]:
    """A line for each open word, with the photographs that have each translation as their label."""
    words = choices.lexicon.words
    for word in sorted(words, key=lambda word: -word.translations[0].photographs):
        counts = (f"{rival.word} {rival.photographs:,}" for rival in word.translations)
        yield f"{word.word}: {', '.join(counts)}"
    count = sum(map(len, choices.labels.values()))
    yield f"{len(words):,} open words have {count:,} labels on {len(choices.labels):,} pictures"


def items_of(split: str, described: DescribedPictures, lexicon: ChoiceLexicon) -> list[ChoiceItem]:
    """Items of descriptions with an open word once, where at least two describers all agree.

    An answer needs a few photographs, or it would weigh too much, and a word needs two answers.
    """
    items = []
    for name, sentences in described.sources_of(described.at_hand).items():
        said = [sentence.words for sentence in sentences]
        for words, written in zip(said, described.written_sources.get(name, ()), strict=True):
            open_words = list(lexicon.open_words(words).values())
            for word in (word for word in open_words if open_words.count(word) == 1):
                votes = _votes(name, word, said, described)
                if len(votes) == 1 and votes.total() >= _FEWEST_AGREEING:
                    items.append(_item(split, written, word, *votes))
    photographs = Counter(key[:2] for key in {(i.word, i.answer, i.image) for i in items})
    usable = {key for key, count in photographs.items() if count >= _FEWEST_PHOTOGRAPHS}
    answers = Counter(word for word, _ in usable)
    return [i for i in items if (i.word, i.answer) in usable and answers[i.word] > 1]


def _item(split: str, written: Description, word: OpenWord, number: int) -> ChoiceItem:
    answer = word.translations[number]
    wrong = [form for rival in word.translations if rival is not answer for form in rival.forms]
    record = json.loads(to_json(written.sentence))
    return ChoiceItem(
        split=split,
        image=record["image"],
        size=record.get("size"),
        regions=record["regions"] or None,
        sentence=written.text,
        word=word.word,
        answer=answer.word,
        right=_pattern(answer.forms, wrong),
        wrong=_pattern(wrong, answer.forms),
    )


def _pattern(forms: Sequence[str], others: Sequence[str]) -> str:
    """It matches a word that ends in one of ``forms``, unless one of ``others`` ends so too."""

    def is_whole_word(form: str) -> bool:
        return len(form) < SHORTEST_COMPOUND_END or any(other.endswith(form) for other in others)

    starts = (r"\b" * is_whole_word(form) + regex.escape(form) for form in forms)
    return rf"(?:{'|'.join(starts)})\b"
