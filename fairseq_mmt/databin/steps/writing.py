"""Writes splits into a data-bin: their pieces, dictionaries, words and links."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from fairseq.data import Dictionary

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import write_bytes
from fairseq_mmt.databin.steps import binarize
from fairseq_mmt.databin.steps.link_sets import write_link_set
from fairseq_mmt.databin.steps.pretrained_text import read_vocabulary
from fairseq_mmt.databin.steps.settings import PrepareSettings
from fairseq_mmt.databin.steps.subwords import SubwordChoice, subword_model
from fairseq_mmt.databin.steps.summary import SplitSummary, Unknown
from fairseq_mmt.databin.stored.databin import FOLDER, MODEL_FILE, DataBin, is_databin
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.databin.stored.manifest import LinkMaker
from fairseq_mmt.databin.stored.splits import Split, write_split
from fairseq_mmt.text.codec import TextCodec
from fairseq_mmt.text.subwords import is_piece

# Of the source and of the target: each sentence's pieces.
_Pieces = tuple[list[list[str]], list[list[str]]]


def write_corpus(
    databin: DataBin, splits: Sequence[Split], settings: PrepareSettings
) -> list[SplitSummary]:
    """Writes the splits into an empty data-bin, and returns a summary of each."""
    (databin.path / FOLDER).mkdir(parents=True)
    dictionaries = _store_subwords(databin, settings, splits)
    pieces = {split.name: store_pieces(databin, split) for split in splits}
    dictionaries = dictionaries or _learn_dictionaries(databin, settings, pieces.get("train"))
    for lang, dictionary in zip(settings.langs, dictionaries, strict=True):
        binarize.write_dictionary(databin, lang, dictionary)
    spellings = sorted({w for split in splits for s in split.sentences for w in s.words})
    databin.write_list(databin.manifest.spellings, spellings)
    ids = {word: number for number, word in enumerate(spellings)}
    summaries = [store_split(databin, s, pieces[s.name], dictionaries, ids) for s in splits]
    sentences = {split.name: split.sentences for split in splits}
    made_by = LinkMaker(labels="entities" if settings.entities else "corpus")
    databin.manifest.links[HUMAN] = write_link_set(databin, HUMAN, sentences, made_by)
    databin.save()
    return summaries


def store_pieces(databin: DataBin, split: Split) -> _Pieces:
    """Returns both sides' pieces, and stores each source word's count, so that links can follow."""
    raws = split.raw.source if split.raw else [None] * len(split.sentences)
    pairs = zip(split.sentences, raws, strict=True)
    by_word = [databin.codec.pieces_by_word(sentence.words, raw) for sentence, raw in pairs]
    if databin.codec.subwords:
        counts = [*map(len, chain.from_iterable(by_word))]
        databin.write_array(f"{FOLDER}/{split.name}/pieces.npy", np.array(counts, np.int32))
    return [[*chain(*words)] for words in by_word], _target_pieces(databin.codec, split)


def _target_pieces(codec: TextCodec, split: Split) -> list[list[str]]:
    if codec.cased and split.raw:
        return [*map(codec.target_pieces, split.raw.reference or ())]
    return [*map(codec.pieces, split.targets or ())]


def store_split(
    databin: DataBin,
    split: Split,
    pieces: _Pieces,
    dictionaries: Sequence[Dictionary],
    spelling_ids: Mapping[str, int],
    keeps_raw: bool = False,
) -> SplitSummary:
    write_split(databin, split, spelling_ids, keeps_raw or databin.manifest.cased)
    unknown = [
        Unknown(binarize.write_tokens(databin, split.name, lang, text, words), sum(map(len, text)))
        for lang, text, words in zip(databin.langs, pieces, dictionaries, strict=True)
        if text
    ]
    return SplitSummary(split, *unknown)


def _store_subwords(
    databin: DataBin, settings: PrepareSettings, splits: Sequence[Split]
) -> list[Dictionary]:
    """Stores the subword model, and returns the dictionaries that come with it, if any do."""
    manifest, model, dictionaries = databin.manifest, b"", []
    if settings.like:
        like = DataBin.open(settings.like)
        manifest.subwords, manifest.pretrained = like.codec.subwords, like.codec.pretrained
        model = like.subword_model_file().read_bytes() if manifest.subwords else b""
        dictionaries = [binarize.stored_dictionary(like, lang) for lang in like.langs]
    elif settings.pretrained:
        manifest.pretrained, model, symbols = read_vocabulary(settings.pretrained, settings.langs)
        manifest.subwords, dictionaries = "sentencepiece", [*map(binarize.dictionary_of, symbols)]
    elif choice := _subword_choice(settings) or _subwords_of_dictionary(settings, splits):
        text: list[Sequence[str]] = []
        for train in (split for split in splits if split.name == "train"):
            text += [sentence.words for sentence in train.sentences]
            text += _target_pieces(manifest.codec(), train)
        manifest.subwords, model = choice.kind, subword_model(choice, text)
    if manifest.subwords:
        write_bytes(databin.path / MODEL_FILE, model)
        databin.record(MODEL_FILE)
    return dictionaries


def _subword_choice(settings: PrepareSettings) -> SubwordChoice | None:
    bpe = settings.bpe or settings.bpe_codes
    return SubwordChoice.of(bpe, settings.sentencepiece or settings.sentencepiece_model)


def _subwords_of_dictionary(
    settings: PrepareSettings, splits: Sequence[Split]
) -> SubwordChoice | None:
    """The subword model of the data-bin that ``--srcdict`` is from, whose pieces it lists."""
    if not (settings.srcdict and is_databin(settings.srcdict.parent)):
        return None
    other = DataBin.open(settings.srcdict.parent)
    if other.manifest.cased and not settings.cased:
        raise InputError(f"{other.path} is cased. In place of --srcdict, pass --like {other.path}.")
    words = (word for split in splits for s in split.sentences for word in s.words)
    if not other.manifest.subwords or any(map(is_piece, words)):
        return None
    return SubwordChoice(other.manifest.subwords, other.subword_model_file())


def _learn_dictionaries(
    databin: DataBin, settings: PrepareSettings, train: _Pieces | None
) -> list[Dictionary]:
    counts = [n or settings.min_count for n in (settings.thresholdsrc, settings.thresholdtgt)]
    files = settings.srcdict, settings.tgtdict
    source, target = train or ([], [])
    if databin.manifest.subwords:  # one dictionary, so that a model can share its embeddings
        source = target = source + target
    return [*map(binarize.dictionary_for, settings.langs, files, (source, target), counts)]
