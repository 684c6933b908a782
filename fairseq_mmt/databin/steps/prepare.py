"""From a corpus's files to a new data-bin of text and links."""

import re
from contextlib import suppress
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.common.temporaries import scratch_folder
from fairseq_mmt.common.workarounds import quiet_import
from fairseq_mmt.databin.corpora import own_corpus
from fairseq_mmt.databin.corpora.caption_split import CaptionSplit
from fairseq_mmt.databin.corpora.commute import read_commute
from fairseq_mmt.databin.corpora.entities import open_entities
from fairseq_mmt.databin.corpora.multi30k import read_multi30k
from fairseq_mmt.databin.corpora.own_corpus import is_caption_file
from fairseq_mmt.databin.steps import summary
from fairseq_mmt.databin.steps.photographed import with_photos
from fairseq_mmt.databin.steps.settings import InheritSettings, PrepareSettings
from fairseq_mmt.databin.steps.updating import Update
from fairseq_mmt.databin.stored.databin import DataBin, is_databin
from fairseq_mmt.databin.stored.manifest import Manifest
from fairseq_mmt.databin.stored.ownership import foreign_files
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import Split
from fairseq_mmt.text.codec import TextCodec

_DICTIONARY_FLAGS = {
    *("--min-count", "--thresholdsrc", "--thresholdtgt", "--srcdict", "--tgtdict", "--pretrained"),
    *("--bpe", "--bpe-codes", "--sentencepiece", "--sentencepiece-model"),
}


def prepare(settings: PrepareSettings) -> str:
    """Writes the whole data-bin or nothing, and returns the summary."""
    _check_flags(settings)
    destdir = settings.destdir.resolve()
    may_keep = (settings.update or settings.like) and is_databin(destdir)
    if not may_keep or _is_attached(destdir):
        check_destdir(settings.destdir, settings.overwrite)
    SplitPhotos(folders := list(settings.images))  # refuses what is no folder, before any work
    manifest = _empty_manifest(settings)
    notes: list[str] = []
    splits = _read(settings, manifest.codec(), notes, folders)
    manifest.image_folders = [*dict.fromkeys(str(folder.resolve()) for folder in folders)]
    if folders:
        splits = with_photos(splits, SplitPhotos(folders), settings, notes)
    elif settings.only_with_images:
        raise InputError("--only-with-images needs --images, to see which photographs there are.")
    notes += summary.corpus_notes(splits)
    # fairseq takes seconds to import, so bad input is refused before it is.
    with quiet_import():
        from fairseq_mmt.databin.steps.writing import write_corpus

    with scratch_folder(destdir.parent) as scratch:
        made = DataBin(scratch / destdir.name, manifest)
        summaries = write_corpus(made, splits, settings)
        update = Update(DataBin.open(destdir), made) if may_keep else None
        notes += update.notes() if update else ()
        if update and update.renewed():
            notes.append(f"{settings.destdir} holds just this already, so nothing in it is lost")
        else:
            check_destdir(settings.destdir, settings.overwrite)
            if update:
                update.carry_added_splits()
            with replacing(destdir) as temporary:
                made.path.rename(temporary)
    lines = [summary.format_summary(summaries, notes)]
    if settings.like:
        from fairseq_mmt.databin.steps.inheritance import inherit

        databin = DataBin.open(destdir)
        lines += inherit(databin, DataBin.open(settings.like), databin.splits, InheritSettings())
    return "\n".join(lines)


def _empty_manifest(settings: PrepareSettings) -> Manifest:
    """A manifest with no splits yet. ``write_corpus`` enters the subwords."""
    is_tokenized = settings.multi30k or settings.tokenize or settings.pretrained
    like = DataBin.open(settings.like).manifest if settings.like else None
    if like and (like.source_lang, like.target_lang) != settings.langs:
        raise InputError(
            f"{settings.like} translates {like.source_lang} to {like.target_lang}. Give -s and -t "
            "those languages, or leave out --like."
        )
    return Manifest.empty(
        settings.langs,
        tokenizer=like.tokenizer if like else "multi30k" if is_tokenized else "none",
        subwords=None,
        cased=like.cased if like else settings.cased or bool(settings.pretrained),
        origin=settings.origin(),
        allow_missing_images=settings.allow_missing_images,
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
    if settings.cased and not (settings.multi30k or settings.tokenize or settings.pretrained):
        raise InputError(
            "without --tokenize the text is stored as it is, with its capitals. Add --tokenize "
            "for raw text, or leave out --cased."
        )
    if decides := "--like" if settings.like else "--pretrained" if settings.pretrained else None:
        for flag in set(settings.words()) & _DICTIONARY_FLAGS - {decides}:
            raise InputError(f"{decides} decides the dictionaries and subwords. Leave out {flag}.")
    if settings.like and settings.like.resolve() == settings.destdir.resolve():
        raise InputError("--like and --destdir must differ. To add a test set, use add-split.")
    if "," in (settings.trainpref or ""):
        raise InputError("--trainpref takes one prefix, with no comma. Join the files first.")


def _is_attached(path: Path) -> bool:
    with suppress(InputError):  # a data-bin with a damaged manifest may be replaced
        return DataBin.open(path).is_attached
    return False


def check_destdir(destdir: Path, overwrite: bool) -> None:
    if not is_databin(destdir):
        if destdir.exists() and (not destdir.is_dir() or any(destdir.iterdir())):
            raise InputError(f"{destdir} exists and is not empty. Choose another --destdir.")
    elif _is_attached(destdir):
        raise InputError(f"{destdir} holds files of fairseq-preprocess. Choose another --destdir.")
    elif not overwrite:
        raise InputError(f"{destdir} is a data-bin already. Pass --overwrite to replace it.")
    elif path := next(foreign_files(destdir), None):
        raise InputError(f"--overwrite would remove {path} too. Move it elsewhere first.")


def _read(
    settings: PrepareSettings, codec: TextCodec, notes: list[str], folders: list[Path]
) -> list[Split]:
    """Reads every split. Adds to ``folders`` those where a file of captions has its photographs."""
    langs, is_like = settings.langs, bool(settings.like)
    has_captions = any(is_caption_file(prefix, langs) for prefix in settings.prefixes.values())
    names = settings.column_names(has_captions)
    splits = []
    if settings.multi30k:
        with open_entities(settings.entities) as entities:
            splits = read_multi30k(settings.multi30k, *langs, entities, notes, codec.cased)
    for name, prefix in settings.prefixes.items():
        if is_caption_file(prefix, langs):
            captions = CaptionSplit(Path(prefix), names, settings.images)
            splits.append(captions.read(name, codec, is_like, notes))
            folders += [folder for folder in captions.new_folders if folder not in folders]
        else:
            splits.append(own_corpus.read_split(name, prefix, codec, is_like))
    return [*splits, read_commute(settings.commute, *langs)] if settings.commute else splits
