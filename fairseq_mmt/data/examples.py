"""Says, for each sentence of a split, which words, links, regions and picture it has."""

from typing import NamedTuple

import numpy as np

from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.corpus.links import LinkSet


class Example(NamedTuple):
    words: np.ndarray  # spellings, without the end of sentence
    links: np.ndarray  # of dtype LINK
    regions: slice  # among the regions of the split
    picture: int  # the sentence whose picture this one has


class Examples:
    def __init__(self, databin: DataBin, link_set: str, split: str) -> None:
        self.links = LinkSet(databin, link_set).split(split)

    def __getitem__(self, index: int) -> Example:
        links = self.links
        words = links.text.words_of(index)
        return Example(words, links.links_of(index), links.region_range(index), index)


def region_width(examples: list[Example]) -> int:
    """At least 1, so that a batch with no region still goes through every layer."""
    return max(1, *(example.regions.stop - example.regions.start for example in examples))


def link_table(examples: list[Example], width: int, kind: str) -> np.ndarray:
    """(B, N, M): true where a ``head`` or ``content`` word is linked to a region."""
    table = np.zeros((len(examples), width, region_width(examples)), bool)
    for row, example in enumerate(examples):
        links = example.links[example.links[kind]]
        table[row, links["token"], links["region"]] = True
    return table
