"""Named sets of regions, and of the links that join words to them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.sentence import Box, Region, Sentence
from fairseq_mmt.databin.stored.databin import DataBin, offsets
from fairseq_mmt.databin.stored.splits import StoredSplit

HUMAN, AUTOMATIC = "human", "auto"
NO_LABEL = -1
REGION = np.dtype([("box", "<f8", 4), ("label", "<i4")])
# ``token`` and ``region`` count within the sentence. Only a head has a label.
LINK = np.dtype(
    [("token", "<i2"), ("region", "<i2"), ("label", "<i4"), ("head", "?"), ("content", "?")]
)
_ARRAYS = ("sizes", "regions", "region_offsets", "links", "link_offsets")


def link_arrays(
    sentences: Sequence[Sentence],
    label_id: Callable[[str], int],
    is_content_word: Callable[[str], bool],
) -> dict[str, np.ndarray]:
    regions, link_counts = [], []
    links: list[tuple[int, int, int, bool, bool]] = []
    for sentence in sentences:
        before = len(links)
        for number, region in enumerate(sentence.regions):
            regions.append((region.box, label_id(region.label)))
            heads = region.labels_by_head()
            for token in region.tokens:
                if token in heads:
                    links.append((token, number, label_id(heads[token]), True, True))
                else:
                    content = is_content_word(sentence.words[token])
                    links.append((token, number, NO_LABEL, False, content))
        link_counts.append(len(links) - before)
    sizes = [sentence.size or (0, 0) for sentence in sentences]
    return {
        "sizes": np.array(sizes, np.int32).reshape(-1, 2),
        "regions": np.array(regions, REGION),
        "region_offsets": offsets([len(sentence.regions) for sentence in sentences]),
        "links": np.array(links, LINK),
        "link_offsets": offsets(link_counts),
    }


def serving_links(databin: DataBin, trained: str, splits: Sequence[str]) -> str:
    """The name of the link set to use: ``trained`` if it has boxes in ``splits``, or another."""
    entries = databin.manifest.links
    names = sorted(entries, key=lambda name: (name != trained, name != HUMAN, name != AUTOMATIC))
    covering = [name for name in names if set(splits) & set(entries[name].splits)]
    with_boxes = (name for name in covering if LinkSet(databin, name).has_boxes(splits))
    return next(with_boxes, covering[0] if covering else HUMAN)


class LinkSet:
    def __init__(self, databin: DataBin, name: str) -> None:
        if name not in databin.manifest.links:
            known = ", ".join(databin.manifest.links)
            raise InputError(
                f'{databin.path} has no links named "{name}", only {known}. '
                "fairseq-mmt detect makes more."
            )
        self.databin = databin
        self.name = name
        self.entry = databin.manifest.links[name]

    @cached_property
    def labels(self) -> list[str]:
        return self.databin.read_list(f"{self.entry.folder}/labels.json")

    @cached_property
    def usual_labels(self) -> np.ndarray:
        """For each spelling, the label that it usually has in train, or ``NO_LABEL``."""
        stored = self.databin.read_array(f"{self.entry.folder}/usual_labels.npy")
        added = len(self.databin.spellings) - len(stored)  # by a later split, so not in train
        return np.pad(stored, (0, added), constant_values=NO_LABEL)

    def has_boxes(self, splits: Sequence[str]) -> bool:
        return any(len(self.split(name).regions) for name in splits if name in self.entry.splits)

    def split(self, split: str) -> "Links":
        return Links(self, split)


class Links:
    """One split of a link set."""

    def __init__(self, link_set: LinkSet, split: str) -> None:
        databin = link_set.databin
        self.link_set = link_set
        self.text = StoredSplit(databin, split)
        if split not in link_set.entry.splits:
            raise InputError(
                f'the links "{link_set.name}" of {databin.path} do not cover {split}. Make them '
                f"with: {databin.command('detect', f'--link-set {link_set.name} --splits {split}')}"
            )
        names = [f"{link_set.entry.folder}/{split}.{kind}.npy" for kind in _ARRAYS]
        arrays = [databin.read_array(name) for name in names]
        self.sizes, self.regions, self.region_offsets, self.links, self.link_offsets = arrays
        self.fingerprint = fingerprint(databin.fingerprints(names))

    @cached_property
    def boxes_fingerprint(self) -> str:
        """Identifies the pictures and boxes, whatever the words and labels are."""
        arrays = (self.sizes, self.regions["box"], self.region_offsets)
        return fingerprint(self.text.fingerprint_of("images.txt"), *(a.tobytes() for a in arrays))

    def region_range(self, index: int) -> slice:
        return slice(self.region_offsets[index], self.region_offsets[index + 1])

    def links_of(self, index: int) -> np.ndarray:
        return self.links[self.link_offsets[index] : self.link_offsets[index + 1]]

    def size_of(self, index: int) -> tuple[int, int] | None:
        width, height = self.sizes[index].tolist()
        return (width, height) if width else None

    def boxes_of(self, index: int) -> list[Box]:
        return [Box(*box) for box in self.regions["box"][self.region_range(index)].tolist()]

    def sentence(self, index: int) -> Sentence:
        labels = [*self.link_set.labels, ""]  # NO_LABEL picks the last
        links = self.links_of(index)
        label_ids = self.regions["label"][self.region_range(index)].tolist()
        regions = []
        for number, (box, label) in enumerate(zip(self.boxes_of(index), label_ids, strict=True)):
            linked = links[links["region"] == number]
            heads = linked[linked["head"]]
            differ = (heads["label"] != label).any()
            head_labels = tuple(labels[at] for at in heads["label"]) if differ else ()
            tokens, head_tokens = tuple(linked["token"].tolist()), tuple(heads["token"].tolist())
            regions.append(Region(box, labels[label], tokens, head_tokens, head_labels))
        words = tuple(self.text.sources[index].split())
        return Sentence(words, self.text.images[index] or None, self.size_of(index), tuple(regions))

    def __iter__(self) -> Iterator[Sentence]:
        return map(self.sentence, range(len(self.text)))
