"""The sentences that the flags of ``add-split`` name."""

import re
from dataclasses import replace
from pathlib import Path

from fairseq_mmt.common.errors import InputError, check_line_counts
from fairseq_mmt.databin.corpora import own_corpus
from fairseq_mmt.databin.corpora.caption_split import CaptionSplit
from fairseq_mmt.databin.corpora.choice_split import read_choice_split
from fairseq_mmt.databin.corpora.commute import read_commute
from fairseq_mmt.databin.corpora.entities import open_entities
from fairseq_mmt.databin.corpora.multi30k import annotated, read_image_list, read_multi30k
from fairseq_mmt.databin.corpora.own_corpus import is_caption_file
from fairseq_mmt.databin.steps.settings import AddSettings
from fairseq_mmt.databin.steps.split_storage import read_back
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.splits import FURTHER_VALID, Split

# fairseq would join train1 to train, and the others are folders of the data-bin.
_RESERVED = re.compile(
    r"train\d*|links|features|vectors|cca|photographs|detections|unfinished", re.IGNORECASE
)


def read_added(
    databin: DataBin, settings: AddSettings, notes: list[str], folders: list[Path]
) -> Split:
    """Reads the split that the flags name, or the stored one if they name no text.

    Adds to ``folders`` those in which a file of captions has its photographs.
    """
    if len(settings.texts) > 1:
        raise InputError("give only one of --pref, --commute, --multi30k and --choices.")
    if not settings.texts and settings.name not in databin.splits:
        raise InputError(
            "give one of --pref, --commute, --multi30k and --choices. To give photographs to a "
            f"split that is there, name it: {', '.join(s for s in databin.splits if s != 'train')}."
        )
    if settings.image_list and (settings.commute or settings.multi30k or settings.choices):
        raise InputError("--image-list goes with --pref. Leave it out.")
    if settings.items_of and not settings.choices:
        raise InputError("--items-of goes with --choices. Leave it out.")
    if settings.multi30k and not settings.name:
        raise InputError("name the set of Multi30K that is to be added, like test_2017_flickr.")
    is_one_file = is_caption_file(settings.pref or "", databin.langs)
    names = settings.column_names(is_one_file)
    last = "choices" if settings.choices else Path(settings.pref or "commute").name
    name = settings.name or (last.partition(".")[0] if is_one_file else last)
    _check_name(databin, name)
    if settings.entities and databin.source_lang != "en":
        raise InputError("--entities describes English captions. Leave it out.")
    with open_entities(settings.entities) as entities:
        if root := settings.multi30k:
            return read_multi30k(root, *databin.langs, entities, notes, True, [name])[0]
        if settings.commute:
            return replace(read_commute(settings.commute, *databin.langs), name=name)
        if settings.choices:
            source, tokenizer = settings.choices, databin.codec.source
            split = read_choice_split(name, source, settings.items_of or "test", tokenizer)
        elif settings.pref and is_one_file:
            known = [*databin.present_image_folders(), *folders]
            captions = CaptionSplit(source := Path(settings.pref), names, known)
            split = captions.read(name, databin.codec, True, notes)
            folders += captions.new_folders
        elif settings.pref:
            split = own_corpus.read_split(name, settings.pref, databin.codec, may_be_tokenized=True)
            source = Path(f"{settings.pref}.{databin.source_lang}")
        else:
            split, source = read_back(databin, name), databin.path / name
        if settings.image_list:
            if settings.pref and any(sentence.image for sentence in split.sentences):
                named_in = source if is_one_file else f"{settings.pref}.jsonl"
                raise InputError(f"{named_in} names the pictures. Leave out --image-list.")
            split = _with_names(split, settings.image_list, source)
        if not all(sentence.image for sentence in split.sentences) and entities:
            raise InputError("--entities needs each sentence's picture. Give --image-list.")
        if entities:
            linked = annotated(split.sentences, entities, source, name, notes)
            return replace(split, sentences=linked)
        return split


def _with_names(split: Split, image_list: Path, source: Path) -> Split:
    images = read_image_list(image_list)
    check_line_counts(image_list, len(images), source, split.line_count)
    pairs = zip(split.sentences, split.lines, strict=True)
    return replace(split, sentences=[replace(s, image=images[n - 1]) for s, n in pairs])


def _check_name(databin: DataBin, name: str) -> None:
    if name in databin.splits and name != "train":
        return
    if re.match(FURTHER_VALID, name):
        raise InputError(
            f'a split cannot be named "{name}", as fairseq-train would refuse the data-bin. After '
            "the data-bin, give a name like valid_2 or dev2."
        )
    if _RESERVED.fullmatch(name) or not re.fullmatch(r"[^\W_][\w-]{0,59}", name, re.ASCII):
        raise InputError(
            f'a split cannot be named "{name}". After the data-bin, give a name of letters, '
            'digits, "-" and "_", like test2017.'
        )
    for other in databin.splits:
        if other.lower() == name.lower():
            raise InputError(
                f'many file systems cannot tell "{name}" from the split "{other}". '
                "Choose another name."
            )
