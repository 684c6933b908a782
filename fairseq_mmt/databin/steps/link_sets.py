"""Stores a set of links in a data-bin."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.sentence import Sentence, join_labels, label_parts
from fairseq_mmt.databin.steps.summary import summarize_links
from fairseq_mmt.databin.steps.word_vectors import add_vectors
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.linker_settings import MAX_LABELS, LinkerSettings
from fairseq_mmt.databin.stored.links import HUMAN, NO_LABEL, LinkSet, link_arrays
from fairseq_mmt.databin.stored.manifest import LinkMaker, LinkSetEntry
from fairseq_mmt.databin.stored.vectors import Vectors
from fairseq_mmt.text.content_words import content_word_test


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


def write_link_set(
    databin: DataBin, name: str, splits: Mapping[str, Sequence[Sentence]], made_by: LinkMaker
) -> LinkSetEntry:
    """Writes regions and links, and returns their entry."""
    label_ids: dict[str, int] = {}
    is_content_word = content_word_test(databin.source_lang)

    def label_id(label: str) -> int:
        return label_ids.setdefault(label, len(label_ids)) if label else NO_LABEL

    arrays = {
        f"{split}.{kind}.npy": array
        for split, sentences in splits.items()
        for kind, array in link_arrays(sentences, label_id, is_content_word).items()
    }
    usual = _usual_labels(splits.get("train", ()))
    usual_ids = [label_id(usual.get(word, "")) for word in databin.spellings]
    arrays["usual_labels.npy"] = np.array(usual_ids, np.int32)
    key = fingerprint(list(label_ids), *(array.tobytes() for array in arrays.values()))
    folder = f"{FOLDER}/links/{name}-{key}"
    for file_name, array in arrays.items():
        databin.write_array(f"{folder}/{file_name}", array)
    databin.write_list(f"{folder}/labels.json", list(label_ids))
    return LinkSetEntry(
        made_by=made_by,
        folder=folder,
        usual_labels=fingerprint(usual),
        splits=list(splits),
        files=[f"{folder}/{file_name}" for file_name in (*arrays, "labels.json")],
    )


def _usual_labels(sentences: Sequence[Sentence]) -> dict[str, str]:
    """The commonest label of each word that is a linked head in most of its occurrences."""
    occurrences = Counter(word for sentence in sentences for word in sentence.words)
    as_head: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        by_head: dict[int, set[str]] = defaultdict(set)
        for region in sentence.regions:
            for head, label in region.labels_by_head().items():
                by_head[head].add(label)
        for head, labels in by_head.items():
            label = labels.pop() if len(labels) == 1 else join_labels(labels)
            as_head[sentence.words[head]][label] += 1
    return {
        word: max(sorted(counts), key=counts.__getitem__)
        for word, counts in as_head.items()
        if 2 * counts.total() > occurrences[word]
    }
