"""From a corpus's files to a new data-bin of text and links."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from fairseq_mmt.corpus.databin import FOLDER, DataBin, contents_match, is_databin
from fairseq_mmt.corpus.links import HUMAN, write_link_set
from fairseq_mmt.corpus.manifest import (
    LinkMaker,
    Manifest,
)
from fairseq_mmt.corpus.ownership import foreign_files
from fairseq_mmt.corpus.splits import Split, write_split
from fairseq_mmt.preparation import summary
from fairseq_mmt.preparation.settings import (
    PrepareSettings,
)
from fairseq_mmt.preparation.subwords import SubwordChoice, add_subwords
from fairseq_mmt.sources import own_corpus
from fairseq_mmt.sources.commute import read_commute
from fairseq_mmt.sources.entities import Entities
from fairseq_mmt.sources.multi30k import read_multi30k
from fairseq_mmt.sources.parallel_text import Side
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import replacing
from fairseq_mmt.support.temporaries import scratch_folder
from fairseq_mmt.support.workarounds import quiet_import
from fairseq_mmt.text.codec import TextCodec
from fairseq_mmt.text.content_words import content_word_test
from fairseq_mmt.vision.folders import PhotoFolders


def prepare(settings: PrepareSettings) -> str:
    """Writes the whole data-bin or nothing, and returns the summary."""
    _check_flags(settings)
    destdir = settings.destdir.resolve()
    may_keep = settings.update and is_databin(destdir)
    if not may_keep:
        _check_destdir(settings.destdir, settings.overwrite)
    folders, manifest = PhotoFolders(settings.images), _empty_manifest(settings)
    notes: list[str] = []
    splits = _read(settings, manifest.codec(), notes)
    if settings.images:
        splits = _with_photos(splits, folders, settings, notes)
    notes += summary.corpus_notes(splits)
    with scratch_folder(destdir.parent) as scratch:
        made = DataBin(scratch / destdir.name, manifest)
        summaries = _write(made, splits, settings)
        if may_keep and _renewed(destdir, made.manifest):
            notes.append(f"{settings.destdir} holds just this already, so nothing in it is lost")
        else:
            _check_destdir(settings.destdir, settings.overwrite)
            with replacing(destdir) as temporary:
                made.path.rename(temporary)
    return summary.format_summary(summaries, notes)


def _renewed(destdir: Path, made: Manifest) -> bool:
    """If the data-bin holds what has just been made, it only takes over the new origin."""
    former = DataBin.open(destdir)
    if (former.manifest.splits, former.manifest.codec()) != (made.splits, made.codec()):
        return False
    if not all(contents_match(destdir / name, own) for name, own in made.files.items()):
        return False
    with former.updating() as manifest:
        manifest.origin, manifest.image_folders = made.origin, made.image_folders
        manifest.allow_missing_images = made.allow_missing_images
    return True


def _subword_choice(settings: PrepareSettings) -> SubwordChoice | None:
    if bpe := settings.bpe or settings.bpe_codes:
        return SubwordChoice("subword_nmt", bpe)
    model = settings.sentencepiece or settings.sentencepiece_model
    return SubwordChoice("sentencepiece", model) if model else None


def _empty_manifest(settings: PrepareSettings) -> Manifest:
    subwords = _subword_choice(settings)
    return Manifest(
        source_lang=settings.source_lang,
        target_lang=settings.target_lang,
        tokenizer="multi30k" if settings.multi30k or settings.tokenize else "none",
        subwords=subwords.kind if subwords else None,
        origin=settings.origin(),
        image_folders=[str(folder.resolve()) for folder in settings.images],
        allow_missing_images=settings.allow_missing_images,
        splits={},
        links={},
        files={},
    )


def _check_flags(settings: PrepareSettings) -> None:
    for lang in (settings.source_lang, settings.target_lang):
        if not re.fullmatch(r"\w+", lang, re.ASCII):
            raise InputError(
                f'a language code must be letters, digits or "_", but is "{lang}". '
                "fairseq joins the two codes with a hyphen in its file names."
            )
    if settings.source_lang == settings.target_lang:
        raise InputError("--source-lang and --target-lang must differ.")
    if bool(settings.multi30k) == bool(settings.prefixes):
        raise InputError("give either --multi30k, or --trainpref and --validpref.")
    if settings.entities and not (settings.multi30k and settings.source_lang == "en"):
        raise InputError("--entities describes English captions: it needs --multi30k and -s en.")
    if settings.only_with_images and not settings.images:
        raise InputError("--only-with-images needs --images, to see which photographs there are.")
    if "," in (settings.trainpref or ""):
        raise InputError("--trainpref takes one prefix, with no comma. Join the files first.")


def _check_destdir(destdir: Path, overwrite: bool) -> None:
    if not is_databin(destdir):
        if destdir.exists() and (not destdir.is_dir() or any(destdir.iterdir())):
            raise InputError(f"{destdir} exists and is not empty. Choose another --destdir.")
    elif not overwrite:
        raise InputError(f"{destdir} is a data-bin already. Pass --overwrite to replace it.")
    elif path := next(foreign_files(destdir), None):
        raise InputError(f"--overwrite would remove {path} too. Move it elsewhere first.")


def _read(settings: PrepareSettings, codec: TextCodec, notes: list[str]) -> list[Split]:
    langs, annotations = (settings.source_lang, settings.target_lang), settings.entities
    if settings.multi30k:
        with closing(Entities(annotations)) if annotations else nullcontext() as entities:
            splits = read_multi30k(settings.multi30k, *langs, entities, notes)
    else:
        splits = [own_corpus.read_split(*each, codec) for each in settings.prefixes.items()]
    return [*splits, read_commute(settings.commute, *langs)] if settings.commute else splits


def _with_photos(
    splits: Sequence[Split], folders: PhotoFolders, settings: PrepareSettings, notes: list[str]
) -> list[Split]:
    if not (settings.only_with_images or settings.allow_missing_images):
        folders.require(
            (sentence.image for split in splits for sentence in split.sentences),
            "Add their folder to --images, or pass --only-with-images to drop their sentences, "
            "or --allow-missing-images to keep those with no picture.",
        )
    kept = []
    for split in splits:
        found = [at for at, s in enumerate(split.sentences) if s.image and folders.find(s.image)]
        if not settings.only_with_images:
            fate = "are kept with no picture"
            kept.append(split)
        elif found:
            fate = "were dropped"
            kept.append(split.keeping(found))
        elif split.name == "train":
            raise InputError(f"no photograph of train is in {folders}. Check --images.")
        else:
            fate = "were dropped, which leaves none"
        if lacking := len(split.sentences) - len(found):
            notes.append(f"{split.name}: {lacking:,} sentences without a photograph {fate}")
    return kept


def _write(
    databin: DataBin, splits: Sequence[Split], settings: PrepareSettings
) -> list[summary.SplitSummary]:
    # fairseq takes seconds to import, so bad input is refused before it is.
    with quiet_import():
        from fairseq_mmt.preparation.binarize import dictionary_for, write_side

    (databin.path / FOLDER).mkdir(parents=True)
    sides = (
        Side(settings.source_lang, settings.thresholdsrc or settings.min_count, settings.srcdict),
        Side(settings.target_lang, settings.thresholdtgt or settings.min_count, settings.tgtdict),
    )
    sources = {split.name: [sentence.words for sentence in split.sentences] for split in splits}
    targets = {split.name: split.targets for split in splits if split.targets is not None}
    spellings = sorted({word for text in sources.values() for words in text for word in words})
    texts: list[Mapping[str, Sequence[Sequence[str]]]] = [sources, targets]
    training = [text.get("train") for text in texts]
    if subwords := _subword_choice(settings):
        texts = add_subwords(databin, subwords, sources, targets)
        # One dictionary for both languages, so that a model can share its embeddings.
        training = [[line for text in texts for line in text.get("train", ())]] * 2
    unknown_source, unknown_target = (
        write_side(databin, side.lang, text, dictionary_for(side, train))
        for side, text, train in zip(sides, texts, training, strict=True)
    )
    databin.write_list(f"{FOLDER}/spellings.json", spellings)
    spelling_ids = {word: number for number, word in enumerate(spellings)}
    for split in splits:
        write_split(databin, split, spelling_ids)
    databin.manifest.links[HUMAN] = write_link_set(
        databin,
        HUMAN,
        {split.name: split.sentences for split in splits},
        content_word_test(settings.source_lang),
        LinkMaker(labels="entities" if settings.entities else "corpus"),
    )
    databin.save()
    return [
        summary.summarize_split(split, unknown_source[split.name], unknown_target.get(split.name))
        for split in splits
    ]
