"""Writes splits into a data-bin: their pieces, dictionaries, words and links."""

from collections.abc import Mapping, Sequence

from fairseq.data import Dictionary

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import write_bytes
from fairseq_mmt.databin.corpora.parallel_text import Side
from fairseq_mmt.databin.steps import binarize
from fairseq_mmt.databin.steps.pieces import store_source_pieces, target_pieces
from fairseq_mmt.databin.steps.pretrained_text import read_vocabulary
from fairseq_mmt.databin.steps.settings import PrepareSettings
from fairseq_mmt.databin.steps.subwords import SubwordChoice, subword_model
from fairseq_mmt.databin.steps.summary import SplitSummary, Unknown, summarize_split
from fairseq_mmt.databin.stored.databin import FOLDER, MODEL_FILE, DataBin, is_databin
from fairseq_mmt.databin.stored.links import HUMAN, write_link_set
from fairseq_mmt.databin.stored.manifest import LinkMaker
from fairseq_mmt.databin.stored.splits import Split, write_split
from fairseq_mmt.text.content_words import content_word_test
from fairseq_mmt.text.subwords import is_piece

# Of the source and of the target: each sentence's pieces.
_Pieces = tuple[list[list[str]], list[list[str]]]


def write_corpus(
    databin: DataBin, splits: Sequence[Split], settings: PrepareSettings
) -> list[SplitSummary]:
    """Into an empty data-bin."""
    (databin.path / FOLDER).mkdir(parents=True)
    dictionaries = _store_subwords(databin, settings, splits)
    pieces = {split.name: store_pieces(databin, split) for split in splits}
    dictionaries = dictionaries or _learn_dictionaries(databin, settings, pieces.get("train"))
    for lang, dictionary in zip(settings.langs, dictionaries, strict=True):
        binarize.write_dictionary(databin, lang, dictionary)
    spellings = sorted({w for split in splits for each in split.sentences for w in each.words})
    databin.write_list(databin.manifest.spellings, spellings)
    ids = {word: number for number, word in enumerate(spellings)}
    summaries = [store_split(databin, s, pieces[s.name], dictionaries, ids) for s in splits]
    databin.manifest.links[HUMAN] = write_link_set(
        databin,
        HUMAN,
        {split.name: split.sentences for split in splits},
        content_word_test(settings.source_lang),
        LinkMaker(labels="entities" if settings.entities else "corpus"),
    )
    databin.save()
    return summaries


def store_pieces(databin: DataBin, split: Split) -> _Pieces:
    return store_source_pieces(databin, split), target_pieces(databin.codec, split)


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
    return summarize_split(split, *unknown)


def _store_subwords(
    databin: DataBin, settings: PrepareSettings, splits: Sequence[Split]
) -> list[Dictionary]:
    """Returns the dictionaries that come with them, if any do."""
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
            text += [each.words for each in train.sentences]
            text += target_pieces(manifest.codec(), train)
        manifest.subwords, model = choice.kind, subword_model(choice, text)
    if manifest.subwords:
        write_bytes(databin.path / MODEL_FILE, model)
        databin.record(MODEL_FILE)
    return dictionaries


def _subword_choice(settings: PrepareSettings) -> SubwordChoice | None:
    if bpe := settings.bpe or settings.bpe_codes:
        return SubwordChoice("subword_nmt", bpe)
    model = settings.sentencepiece or settings.sentencepiece_model
    return SubwordChoice("sentencepiece", model) if model else None


def _subwords_of_dictionary(
    settings: PrepareSettings, splits: Sequence[Split]
) -> SubwordChoice | None:
    """A data-bin's dictionary of pieces is of no use without the model that makes them."""
    if not (settings.srcdict and is_databin(settings.srcdict.parent)):
        return None
    other = DataBin.open(settings.srcdict.parent)
    if other.manifest.cased and not settings.cased:
        raise InputError(f"{other.path} is cased. In place of --srcdict, pass --like {other.path}.")
    words = (word for split in splits for each in split.sentences for word in each.words)
    if not other.manifest.subwords or any(map(is_piece, words)):
        return None
    return SubwordChoice(other.manifest.subwords, other.subword_model_file())


def _learn_dictionaries(
    databin: DataBin, settings: PrepareSettings, train: _Pieces | None
) -> list[Dictionary]:
    sides = (
        Side(settings.source_lang, settings.thresholdsrc or settings.min_count, settings.srcdict),
        Side(settings.target_lang, settings.thresholdtgt or settings.min_count, settings.tgtdict),
    )
    source, target = train or ([], [])
    if databin.manifest.subwords:  # one dictionary, so that a model can share its embeddings
        source = target = source + target
    return [*map(binarize.dictionary_for, sides, (source, target))]
