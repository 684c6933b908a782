"""The descriptions of a split's pictures, as words."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import regex
from tqdm import tqdm

from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.corpora.descriptions import Description, read_descriptions
from fairseq_mmt.databin.corpora.entities import open_entities
from fairseq_mmt.databin.stored.choice_lexicon import OpenWord
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import StoredSplit

_WORD = regex.compile(r"\w+(?:-\w+)*")


class DescribedPictures:
    """A split's descriptions. Only pictures whose photograph is at hand get Entities' links."""

    def __init__(self, databin: DataBin, split: str, path: Path, entities: Path | None) -> None:
        self.langs = databin.langs
        self._path, self._entities, self._tokenizer = path, entities, databin.codec.source
        self.names = dict.fromkeys(filter(None, StoredSplit(databin, split).images))
        self.at_hand = SplitPhotos.of(databin, [], required=False).of_split(databin, split)

    @cached_property
    def written_sources(self) -> dict[str, list[Description]]:
        return read_descriptions(self._path, self.langs[0], self.names)

    @cached_property
    def sources(self) -> dict[str, list[Sentence]]:
        return self.sources_of(self.names)

    def sources_of(self, names: Collection[str]) -> dict[str, list[Sentence]]:
        """The source-language descriptions by picture, tokenised as the data-bin's text is."""
        with open_entities(self._entities) as entities:
            return {
                name: [
                    description.tokenized(self._tokenizer, entities if is_linked else None)
                    for description in self.written_sources.get(name, ())
                ]
                for name in tqdm(names, "linking", unit=" pictures", leave=False, disable=None)
                for is_linked in [name in self.at_hand and entities and entities.has(name)]
            }

    @cached_property
    def _target_words(self) -> dict[str, list[list[str]]]:
        by_picture = read_descriptions(self._path, self.langs[1], self.names)
        return {name: [_WORD.findall(d.text) for d in texts] for name, texts in by_picture.items()}

    @cached_property
    def targets(self) -> dict[str, list[frozenset[str]]]:
        """The target-language descriptions by picture, each as a set of lower-cased words."""
        return {
            name: [frozenset(map(str.lower, words)) for words in descriptions]
            for name, descriptions in self._target_words.items()
        }

    @cached_property
    def spelling(self) -> dict[str, str]:
        """By lower-cased target word, how it is mostly written."""
        counts = Counter(w for texts in self._target_words.values() for d in texts for w in d)
        return {word.lower(): word for word, _ in reversed(counts.most_common())}

    def votes(self, name: str, word: OpenWord) -> Counter[int]:
        """How many of a picture's describers used each translation."""
        return Counter(n for words in self.targets.get(name, ()) for n in word.numbers_in(words))
