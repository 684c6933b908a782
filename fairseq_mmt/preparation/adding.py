"""Adds a split to a data-bin, made as its training data was. Nothing that is there changes."""

import re
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

from fairseq_mmt.corpus.databin import FOLDER, DataBin
from fairseq_mmt.corpus.links import HUMAN, LinkSet, write_link_set
from fairseq_mmt.corpus.splits import Split, StoredSplit
from fairseq_mmt.preparation import summary
from fairseq_mmt.preparation.inheritance import Inheritance
from fairseq_mmt.preparation.photographed import with_photos
from fairseq_mmt.preparation.settings import AddSettings
from fairseq_mmt.preparation.word_vectors import check_same_vectors, vectors_location
from fairseq_mmt.sources import own_corpus
from fairseq_mmt.sources.commute import image_folders, read_commute
from fairseq_mmt.sources.entities import Entities
from fairseq_mmt.sources.multi30k import annotated, read_image_list, read_multi30k
from fairseq_mmt.support.errors import InputError, check_line_counts
from fairseq_mmt.support.files import fingerprint
from fairseq_mmt.support.locks import in_turn
from fairseq_mmt.support.workarounds import quiet_import
from fairseq_mmt.text.content_words import content_word_test
from fairseq_mmt.vision.folders import PhotoFolders

# fairseq would join train1 to train, and the others are folders of the data-bin.
_RESERVED = re.compile(r"train\d*|links|features|vectors|cca|photographs|detections|unfinished")


def add_split(path: Path, settings: AddSettings) -> Iterator[str]:
    """Yields lines of summary. Run again, it goes on where it stopped."""
    DataBin.open(path)
    with in_turn(path / FOLDER, "add_split"):
        databin, notes = DataBin.open(path), list[str]()
        split = _read(databin, settings, notes)
        given = settings.images or (image_folders(settings.commute) if settings.commute else [])
        folders = [
            *dict.fromkeys([*databin.manifest.image_folders, *(str(f.resolve()) for f in given)])
        ]
        if given or (folders and any(each.image for each in split.sentences)):
            photos = PhotoFolders([*map(Path, folders)])
            split = _photographed(databin, split, photos, settings, notes)
        if databin.manifest.vectors:
            check_same_vectors(databin, vectors_location(databin, settings.vectors, ""))
        if split.name not in databin.splits:
            yield summary.format_summary([_store(databin, split, folders)], notes)
        elif not _is_stored(databin, split):
            raise InputError(f'{path} has another split named "{split.name}". Choose another name.')
        databin = DataBin.open(path)
        if databin.manifest.image_folders != folders:
            with databin.updating() as manifest:
                manifest.image_folders = folders
        yield from Inheritance(databin, databin, settings)([split.name])
    yield f'{path} has the split "{split.name}"'


def _read(databin: DataBin, settings: AddSettings, notes: list[str]) -> Split:
    if sum(map(bool, (settings.pref, settings.commute, settings.multi30k))) != 1:
        raise InputError("give one of --pref, --commute and --multi30k.")
    if settings.image_list and not settings.pref:
        raise InputError("--image-list goes with --pref. Leave it out.")
    if settings.multi30k and not settings.name:
        raise InputError("name the set of Multi30K that is to be added, like test_2017_flickr.")
    name = settings.name or (Path(settings.pref).name if settings.pref else "commute")
    if _RESERVED.fullmatch(name) or not re.fullmatch(r"[^\W_][\w-]{0,59}", name, re.ASCII):
        raise InputError(
            f'a split cannot be named "{name}". After the data-bin, give a name of letters, '
            'digits, "-" and "_", like test2017.'
        )
    if settings.entities and databin.source_lang != "en":
        raise InputError("--entities describes English captions. Leave it out.")
    with closing(Entities(settings.entities)) if settings.entities else nullcontext() as entities:
        if settings.multi30k:
            return read_multi30k(settings.multi30k, *databin.langs, entities, notes, True, [name])[
                0
            ]
        if settings.commute:
            return replace(read_commute(settings.commute, *databin.langs), name=name)
        assert settings.pref
        split = own_corpus.read_split(name, settings.pref, databin.codec, may_be_tokenized=True)
        sentences, source = split.sentences, Path(f"{settings.pref}.{databin.source_lang}")
        if settings.image_list:
            if any(each.image for each in sentences):
                raise InputError(
                    f"{settings.pref}.jsonl names the pictures. Leave out --image-list."
                )
            images = read_image_list(settings.image_list)
            check_line_counts(settings.image_list, len(images), source, len(sentences))
            sentences = [replace(s, image=i) for s, i in zip(sentences, images, strict=True)]
        if entities:
            if not all(each.image for each in sentences):
                raise InputError("--entities needs each sentence's picture. Give --image-list.")
            sentences = annotated(sentences, entities, source, name, notes)
        return replace(split, sentences=sentences)


def _photographed(
    databin: DataBin, split: Split, photos: PhotoFolders, settings: AddSettings, notes: list[str]
) -> Split:
    for other in databin.splits:  # a new folder may hold another picture under a name in use
        photos.of_split(databin, other)
    if not (kept := with_photos([split], photos, settings, notes)):
        raise InputError(f"no photograph of {split.name} is in {photos}. Check --images.")
    return kept[0]


def _is_stored(databin: DataBin, split: Split) -> bool:
    text = StoredSplit(databin, split.name)
    references = [" ".join(words) for words in split.targets or ()]
    if references != (text.references if text.has_target else []):
        return False
    stored = LinkSet(databin, HUMAN).split(split.name)
    return [(s.words, s.image, [r.box for r in s.regions]) for s in stored] == [
        (s.words, s.image, [r.box for r in s.regions]) for s in split.sentences
    ]


def _store(databin: DataBin, split: Split, folders: list[str]) -> summary.SplitSummary:
    """One change of the manifest enters it all."""
    with quiet_import():
        from fairseq_mmt.preparation import binarize, writing

    former, given = databin.spellings, LinkSet(databin, HUMAN)
    sentences = {name: list(given.split(name)) for name in databin.splits}
    new = {word for each in split.sentences for word in each.words} - set(former)
    databin.spellings = former + sorted(new)
    spellings_file = f"{FOLDER}/spellings.{fingerprint(databin.spellings)}.json"
    databin.write_list(spellings_file, databin.spellings)
    ids = {word: number for number, word in enumerate(databin.spellings)}
    dictionaries = [binarize.stored_dictionary(databin, lang) for lang in databin.langs]
    pieces = writing.store_pieces(databin, split)
    stored = writing.store_split(databin, split, pieces, dictionaries, ids)
    sentences[split.name], is_content_word = split.sentences, content_word_test(databin.source_lang)
    links = write_link_set(databin, HUMAN, sentences, is_content_word, given.entry.made_by)
    entry = databin.manifest.splits[split.name]
    with databin.updating() as manifest:
        manifest.splits[split.name], manifest.links[HUMAN] = entry, links
        manifest.spellings, manifest.image_folders = spellings_file, folders
        manifest.files |= databin.written
    return stored
