"""Stores a further set of links beside those that ``prepare`` wrote."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.sentence import Sentence, label_parts
from fairseq_mmt.databin.steps.summary import summarize_links
from fairseq_mmt.databin.steps.word_vectors import add_vectors
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.linker_settings import MAX_LABELS, LinkerSettings
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet, write_link_set
from fairseq_mmt.databin.stored.manifest import LinkMaker
from fairseq_mmt.databin.stored.vectors import Vectors


def check_new_name(name: str) -> None:
    if name == HUMAN or not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise InputError(
            f'--link-set must be lower-case letters, digits, "-" and "_", and not "{HUMAN}", '
            f'but is "{name}".'
        )


def training_linker(links: LinkSet) -> LinkerSettings:
    """The linker that made ``links``, or for people's links one that uses their labels."""
    if made := links.entry.made_by.linker:
        return made
    settings = LinkerSettings.usual("phrases", links.databin.source_lang)
    labels = sorted({part for label in links.labels for part in label_parts(label)})
    return replace(settings, labels=tuple(labels)) if 0 < len(labels) <= MAX_LABELS else settings


def store_link_set(
    databin: DataBin,
    name: str,
    splits: Mapping[str, Sequence[Sentence]],
    made_by: LinkMaker,
    origin: Origin,
    may_replace: bool = True,
) -> Iterator[str]:
    """Stores links, and yields lines of summary. Other splits stay if made the same way."""
    check_new_name(name)
    databin.manifest = DataBin.open(databin.path).manifest
    former = databin.manifest.links.get(name)
    others = [split for split in former.splits if split not in splits] if former else []
    whole = dict(splits)
    if former and former.made_by == made_by:
        whole |= {split: list(LinkSet(databin, name).split(split)) for split in others}
    elif others and not may_replace:
        raise InputError(
            f'the links "{name}" were made with another detector or other flags. Use those, or '
            f"link every split again with: {databin.command('detect', f'--link-set {name}')}"
        )
    elif others:
        yield f"removed the {name} links of {', '.join(others)}, which were made another way"
    ordered = {split: whole[split] for split in databin.splits if split in whole}
    entry = write_link_set(databin, name, ordered, made_by)
    with databin.updating() as manifest:
        manifest.links[name] = entry.model_copy(update={"origin": origin})
    for split, sentences in splits.items():
        yield f"{split}: {summarize_links(sentences)}"
    if vectors := databin.manifest.vectors:
        try:
            Vectors(databin, name).of_labels(LinkSet(databin, name).labels)
        except InputError:
            yield add_vectors(databin, vectors.location)
