"""From a corpus's files to a new data-bin of text and links."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from fairseq_mmt.corpus.databin import FOLDER, DataBin, is_databin
from fairseq_mmt.corpus.links import HUMAN, write_link_set
from fairseq_mmt.corpus.splits import Split, write_split
from fairseq_mmt.preparation import summary
from fairseq_mmt.preparation.subwords import SubwordChoice, add_subwords
from fairseq_mmt.sources import own_corpus
from fairseq_mmt.sources.commute import read_commute
from fairseq_mmt.sources.entities import Entities
from fairseq_mmt.sources.multi30k import read_multi30k
from fairseq_mmt.sources.parallel_text import Side
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import replacing
from fairseq_mmt.support.workarounds import quiet_import
from fairseq_mmt.text.content_words import content_word_test
from fairseq_mmt.vision.folders import PhotoFolders


@dataclass(frozen=True)
class PrepareSettings:
    source: Side
    target: Side
    destdir: Path
    overwrite: bool
    multi30k: Path | None
    entities: Path | None
    prefixes: Mapping[str, str | None]
    tokenize: bool
    image_folders: Sequence[Path]
    missing_images: str  # refuse, drop or keep
    subwords: SubwordChoice | None = None
    commute: Path | None = None


def prepare(settings: PrepareSettings) -> str:
    """Writes the whole data-bin or nothing, and returns the summary."""
    _check_flags(settings)
    _check_destdir(settings.destdir, settings.overwrite)
    folders = PhotoFolders(settings.image_folders)
    notes: list[str] = []
    splits = _read(settings, notes)
    if settings.commute:
        splits.append(read_commute(settings.commute, settings.source.lang, settings.target.lang))
    if settings.image_folders:
        splits = _with_photos(splits, folders, settings.missing_images, notes)
    with replacing(settings.destdir.resolve()) as temporary:
        summaries = _write(temporary, splits, settings)
    return summary.format_summary(summaries, notes + summary.corpus_notes(splits))


def _check_flags(settings: PrepareSettings) -> None:
    for side in (settings.source, settings.target):
        if not re.fullmatch(r"\w+", side.lang, re.ASCII):
            raise InputError(
                f'a language code must be letters, digits or "_", but is "{side.lang}". '
                "fairseq joins the two codes with a hyphen in its file names."
            )
    if settings.source.lang == settings.target.lang:
        raise InputError("--source-lang and --target-lang must differ.")
    if bool(settings.multi30k) == any(settings.prefixes.values()):
        raise InputError("give either --multi30k, or --trainpref and --validpref.")
    if settings.entities and not (settings.multi30k and settings.source.lang == "en"):
        raise InputError("--entities describes English captions: it needs --multi30k and -s en.")
    if settings.missing_images == "drop" and not settings.image_folders:
        raise InputError("--only-with-images needs --images, to see which photographs there are.")
    if "," in (settings.prefixes["train"] or ""):
        raise InputError("--trainpref takes one prefix, with no comma. Join the files first.")


def _check_destdir(destdir: Path, overwrite: bool) -> None:
    if not is_databin(destdir):
        if destdir.exists() and (not destdir.is_dir() or any(destdir.iterdir())):
            raise InputError(f"{destdir} exists and is not empty. Choose another --destdir.")
    elif not overwrite:
        raise InputError(f"{destdir} is a data-bin already. Pass --overwrite to replace it.")
    else:
        for path in destdir.iterdir():
            if not re.fullmatch(rf"{FOLDER}|dict\.\w+\.txt|.+\.(bin|idx)", path.name):
                raise InputError(f"--overwrite would remove {path} too. Move it elsewhere first.")


def _read(settings: PrepareSettings, notes: list[str]) -> list[Split]:
    langs = settings.source.lang, settings.target.lang
    if settings.multi30k:
        with (
            closing(Entities(settings.entities)) if settings.entities else nullcontext() as entities
        ):
            return read_multi30k(settings.multi30k, *langs, entities, notes)
    return [
        own_corpus.read_split(split, prefix, *langs, settings.tokenize)
        for name, prefixes in settings.prefixes.items()
        for split, prefix in own_corpus.numbered_prefixes(name, prefixes).items()
    ]


def _with_photos(
    splits: Sequence[Split], folders: PhotoFolders, missing: str, notes: list[str]
) -> list[Split]:
    if missing == "refuse":
        folders.require(
            (sentence.image for split in splits for sentence in split.sentences),
            "Add their folder to --images, or pass --only-with-images to drop their sentences, "
            "or --allow-missing-images to keep those with no picture.",
        )
    kept = []
    for split in splits:
        found = [at for at, s in enumerate(split.sentences) if s.image and folders.find(s.image)]
        if missing != "drop":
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
    path: Path, splits: Sequence[Split], settings: PrepareSettings
) -> list[summary.SplitSummary]:
    # fairseq takes seconds to import, so bad input is refused before it is.
    with quiet_import():
        from fairseq_mmt.preparation.binarize import dictionary_for, write_side

    databin = DataBin.create(
        path,
        source_lang=settings.source.lang,
        target_lang=settings.target.lang,
        tokenizer="multi30k" if settings.multi30k or settings.tokenize else "none",
        image_folders=[str(folder.resolve()) for folder in settings.image_folders],
        allow_missing_images=settings.missing_images == "keep",
        subwords=settings.subwords and settings.subwords.kind,
    )
    sources = {split.name: [sentence.words for sentence in split.sentences] for split in splits}
    targets = {split.name: split.targets for split in splits if split.targets is not None}
    spellings = sorted({word for text in sources.values() for words in text for word in words})
    texts: list[Mapping[str, Sequence[Sequence[str]]]] = [sources, targets]
    training = [text.get("train") for text in texts]
    if settings.subwords:
        texts = add_subwords(databin, settings.subwords, sources, targets)
        # One dictionary for both languages, so that a model can share its embeddings.
        training = [[line for text in texts for line in text.get("train", ())]] * 2
    unknown_source, unknown_target = (
        write_side(databin, side.lang, text, dictionary_for(side, train))
        for side, text, train in zip(
            (settings.source, settings.target), texts, training, strict=True
        )
    )
    databin.write_json(f"{FOLDER}/spellings.json", spellings)
    spelling_ids = {word: number for number, word in enumerate(spellings)}
    for split in splits:
        write_split(databin, split, spelling_ids)
    databin.manifest["links"][HUMAN] = write_link_set(
        databin,
        HUMAN,
        {split.name: split.sentences for split in splits},
        content_word_test(settings.source.lang),
        {"labels": "entities" if settings.entities else "corpus"},
    )
    databin.save()
    return [
        summary.summarize_split(split, unknown_source[split.name], unknown_target.get(split.name))
        for split in splits
    ]
