"""The job of ``pairs``: a new data-bin whose training targets were written with the picture."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import fingerprint, write_text
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.temporaries import remove, scratch_folder
from fairseq_mmt.databin.steps.choices.described import DescribedPictures
from fairseq_mmt.databin.steps.choices.labels import items_of
from fairseq_mmt.databin.steps.prepare import check_destdir
from fairseq_mmt.databin.steps.settings import PairsSettings, PrepareSettings
from fairseq_mmt.databin.steps.split_storage import read_back
from fairseq_mmt.databin.steps.summary import format_summary
from fairseq_mmt.databin.steps.updating import Update
from fairseq_mmt.databin.steps.writing import write_corpus
from fairseq_mmt.databin.stored.choice_items import ChoiceItem, read_items
from fairseq_mmt.databin.stored.choices import Choices, read_choices, write_choices
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.splits import RawText, Split
from fairseq_mmt.research.experiments.pairs.mending import Mender, edited
from fairseq_mmt.research.experiments.pairs.text_model import Text, TextModel
from fairseq_mmt.research.metrics.choices import ChoiceScore
from fairseq_mmt.text.moses import cased_tokenizer, unescape
from fairseq_mmt.text.retokenizing import letters

LOWEST_SCORE = 85  # of the pairs' own targets
_PART_PAIRS = 2048


class _Pair(NamedTuple):
    sentence: Sentence
    raw_source: str | None
    target: Text | None  # None until it is translated


def make_pairs(databin: DataBin, settings: PairsSettings) -> Iterator[str]:
    """Writes the new data-bin, and yields lines of summary. A killed job resumes."""
    destdir, choices = settings.destdir.resolve(), read_choices(databin, "pairs")
    if destdir == databin.path.resolve():
        raise InputError("--destdir must be another folder, so that the real pairs are kept.")
    check_destdir(settings.destdir, settings.overwrite)
    items = settings.choices and [
        i for i in read_items(settings.choices) if i.split.lower() == "train"
    ]
    model = TextModel(settings.path, databin, settings.cpu)
    origin = settings.origin(databin)
    described = DescribedPictures(databin, "train", settings.descriptions, settings.entities)
    pairs = _real_pairs(databin)
    mender = Mender(choices, (pair.target or () for pair in pairs), databin.target_lang)
    real_count = len(pairs)
    pairs += [p for p in _described_pairs(described, pairs) if any(_labelled(p.sentence, choices))]

    unfinished = destdir.with_name(f".{destdir.name}.unfinished")
    targets: list[Text] = []
    for start in tqdm(range(0, len(pairs), _PART_PAIRS), "pairs", unit=" parts", mininterval=5):
        part = pairs[start : start + _PART_PAIRS]
        path = unfinished / f"{fingerprint(origin.model_dump(), start)}.json"
        targets += _cached(path, partial(_targets, part, databin, model, mender))
    mended = sum(new != pair.target for new, pair in zip(targets[:real_count], pairs, strict=False))
    made = len(pairs) - real_count
    yield f"{mended:,} of {real_count:,} real pairs were mended, and {made:,} pairs were made"

    train = _split(pairs, targets, choices, databin)
    yield from _checked(train, items or items_of("train", described, choices.lexicon))
    yield _write(databin, train, choices, settings)
    remove(unfinished)


def _real_pairs(databin: DataBin) -> list[_Pair]:
    train = read_back(databin, "train")
    raw, targets = train.raw or RawText([]), train.targets or []
    if databin.manifest.cased:
        targets = [_cased_words(line, databin) for line in raw.reference or ()]
    sources: Sequence[str | None] = raw.source or [None] * len(targets)
    return [*map(_Pair, train.sentences, sources, targets)]


def _cased_words(line: str, databin: DataBin) -> Text:
    """A line's words with their capitals, unescaped for a pretrained model."""
    words = cased_tokenizer(databin.target_lang)(line)
    return tuple(map(unescape, words) if databin.manifest.pretrained else words)


def _described_pairs(described: DescribedPictures, real: Sequence[_Pair]) -> Iterator[_Pair]:
    """The source-language descriptions of the photographs at hand that have no translation."""

    def key(sentence: Sentence) -> tuple[str | None, str]:
        return sentence.image, letters(unescape("".join(sentence.words)))

    known = {key(pair.sentence) for pair in real}
    for name, sentences in described.sources_of(described.at_hand).items():
        for sentence, written in zip(
            sentences, described.written_sources.get(name, ()), strict=True
        ):
            if key(sentence) not in known:
                known.add(key(sentence))
                yield _Pair(sentence, written.text, None)


def _labelled(sentence: Sentence, choices: Choices) -> list[bool]:
    """For each of its open words, whether the picture's describers agree on a translation."""
    open_words = choices.lexicon.open_words(sentence.words).values()
    return [choices.label(sentence.image, word) is not None for word in open_words]


def _cached(path: Path, make: Callable[[], list[Text]]) -> list[Text]:
    if not path.exists():
        write_text(path, json.dumps(make()))
    return [*map(tuple, json.loads(path.read_bytes()))]


def _targets(
    pairs: Sequence[_Pair], databin: DataBin, model: TextModel, mender: Mender
) -> list[Text]:
    sources = [tuple(databin.codec.pieces(pair.sentence.words, pair.raw_source)) for pair in pairs]
    lines = model.translate(
        [s for s, pair in zip(sources, pairs, strict=True) if pair.target is None]
    )
    is_plain_text = databin.manifest.pretrained is not None
    new = (_cased_words(line, databin) if is_plain_text else tuple(line.split()) for line in lines)
    drafts = [next(new) if pair.target is None else pair.target for pair in pairs]
    edits = [mender.edits(pair.sentence, draft) for pair, draft in zip(pairs, drafts, strict=True)]
    return edited(sources, drafts, edits, model.log_probabilities)


def _split(
    pairs: Sequence[_Pair], targets: list[Text], choices: Choices, databin: DataBin
) -> Split:
    def shown(sentence: Sentence) -> Sentence:
        """Hides the picture if no open word has a label: a guess would teach not to look."""
        labelled = _labelled(sentence, choices)
        return Sentence(sentence.words) if labelled and not any(labelled) else sentence

    sentences = [shown(pair.sentence) for pair in pairs]
    split = Split("train", sentences, targets, range(1, len(pairs) + 1), len(pairs))
    if not databin.manifest.cased:
        return split
    tokenizer = databin.codec.target
    references = [*map(tokenizer.text, targets)]
    raw = RawText([pair.raw_source or "" for pair in pairs], references)
    return replace(split, raw=raw, targets=[*map(tokenizer.words, references)])


def _checked(train: Split, items: Sequence[ChoiceItem]) -> Iterator[str]:
    """The choice score of the pairs' own targets, on the items that are among the pairs."""
    sources = [letters(unescape("".join(sentence.words))) for sentence in train.sentences]
    targets = [" ".join(words) for words in train.targets or ()]
    by_source = dict(zip(sources, targets, strict=True))
    pictures = (sentence.image for sentence in train.sentences)
    by_picture = dict(zip(zip(pictures, sources, strict=True), targets, strict=True))
    if not (items := [item for item in items if letters(item.sentence) in by_source]):
        yield "no item of train is among the pairs, so they are not checked"
        return
    keys = ((item.image, letters(item.sentence)) for item in items)
    outputs = [by_picture.get(key, by_source[key[1]]) for key in keys]
    metric = ChoiceScore(items)
    score = metric.score(metric.statistics(outputs, []).sum(axis=0))
    yield f"their own targets have a choice score of {score:.1f} on {len(items):,} items of train"
    if score < LOWEST_SCORE:
        warn(f"under {LOWEST_SCORE}, the pairs may teach too little. Read what choices printed")


def _write(databin: DataBin, train: Split, choices: Choices, settings: PairsSettings) -> str:
    """Writes the data-bin, with the corpus's other splits and those added to ``destdir``."""
    destdir, source_lang, target_lang = settings.destdir.resolve(), *databin.langs
    names = [name for name in databin.splits if name != "train" and not databin.was_added(name)]
    copied = {"source_lang", "target_lang", "tokenizer", "cased", "image_folders"}
    manifest = databin.manifest.model_validate(
        databin.manifest.model_dump(include=copied)
        | {"origin": settings.origin(databin), "allow_missing_images": True, "subwords": None}
        | {"splits": {}, "links": {}, "files": {}}
    )
    like = PrepareSettings(
        source_lang=source_lang, target_lang=target_lang, like=databin.path, destdir=destdir
    )
    with scratch_folder(destdir.parent) as scratch:
        made = DataBin(scratch / destdir.name, manifest)
        splits = [train, *(read_back(databin, name) for name in names)]
        summaries = write_corpus(made, splits, like.but(entities=settings.entities))
        write_choices(made, choices, settings.origin(databin))
        if destdir.exists() and any(destdir.iterdir()):
            Update(DataBin.open(destdir), made).carry_added_splits()
        with replacing(destdir) as temporary:
            made.path.rename(temporary)
    return format_summary(summaries, [])
