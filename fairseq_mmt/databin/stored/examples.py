"""Says, for each sentence of a split, which words, links, regions and picture it has."""

from typing import NamedTuple

import numpy as np

from fairseq_mmt.databin.stored.features import NO_ROW
from fairseq_mmt.databin.stored.links import NO_LABEL, Links

HIDDEN = -1


class Example(NamedTuple):
    sentence: int
    words: np.ndarray  # spellings or HIDDEN, without the end of sentence
    links: np.ndarray  # of dtype LINK
    regions: slice  # among the regions of the split
    picture: int  # the sentence whose picture this one has, or NO_ROW
    term_pieces: tuple[int, ...] = ()  # for each token, where terms were put among them

    @classmethod
    def of(cls, links: Links, index: int) -> "Example":
        words = links.text.words_of(index)
        return cls(index, words, links.links_of(index), links.region_range(index), index)

    @property
    def region_count(self) -> int:
        return int(self.regions.stop - self.regions.start)

    @property
    def heads(self) -> np.ndarray:
        return np.unique(self.links["token"][self.links["head"]])

    def hiding(self, positions: np.ndarray) -> "Example":
        words = self.words.copy()
        words[positions] = HIDDEN
        return self._replace(words=words)

    def without_picture(self) -> "Example":
        return self._replace(links=self.links[:0], regions=slice(0, 0), picture=NO_ROW)

    def with_picture_of(self, other: int, split: Links) -> "Example":
        """Swaps in sentence ``other``'s picture. Links go to regions with other labels, if any.

        Of m such regions, a link to region k takes number k mod m, and its label.
        """
        regions = split.region_range(other)
        labels = split.regions["label"][regions]
        links = self.links.copy() if len(labels) else self.links[:0]
        if len(links):
            moved = []
            for k, label in enumerate(split.regions["label"][self.regions].tolist()):
                others = np.flatnonzero(labels != label)
                moved.append(others[k % len(others)] if len(others) else k % len(labels))
            links["region"] = np.array(moved)[links["region"]]
            links["label"] = np.where(links["head"], labels[links["region"]], NO_LABEL)
        return self._replace(links=links, regions=regions, picture=other)


class Encoding(NamedTuple):
    """A sentence as the model reads it: every word and link repeated on each of its pieces."""

    tokens: np.ndarray  # with the end of sentence
    example: Example
    word_of_token: np.ndarray


def encode(example: Example, tokens: np.ndarray, pieces: np.ndarray | None, unk: int) -> Encoding:
    """Spreads words over their ``pieces`` tokens each. A hidden word becomes one ``<unk>``."""
    hidden = example.words == HIDDEN
    positions = np.arange(len(hidden))
    if pieces is None:
        tokens = np.where(np.append(hidden, False), unk, tokens) if hidden.any() else tokens
        return Encoding(tokens, example, positions)
    counts = np.where(hidden, 1, pieces)
    owners = np.repeat(positions, counts)
    starts = np.cumsum(counts) - counts
    stored = (np.cumsum(pieces) - pieces - starts)[owners] + np.arange(len(owners))
    tokens = np.append(np.where(hidden[owners], unk, tokens[stored]), tokens[-1])
    link, token = np.nonzero(example.links["token"][:, None] == owners)
    links = example.links[link]
    links["token"] = token
    return Encoding(tokens, example._replace(words=example.words[owners], links=links), owners)


def region_width(examples: list[Example]) -> int:
    """The most regions of an example, and at least 1, so that every layer still runs."""
    return max(1, *(example.region_count for example in examples))


def link_table(examples: list[Example], width: int, kind: str) -> np.ndarray:
    """(B, N, M): true where a ``head`` or ``content`` word is linked to a region."""
    table = np.zeros((len(examples), width, region_width(examples)), bool)
    for row, example in enumerate(examples):
        links = example.links[example.links[kind]]
        table[row, links["token"], links["region"]] = True
    return table
