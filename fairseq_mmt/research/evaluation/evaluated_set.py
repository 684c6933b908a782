"""A test set as ``evaluate`` needs it: a split of a data-bin, or a folder in CoMMuTE's layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from fairseq_mmt.common.errors import InputError, check_line_counts
from fairseq_mmt.databin.corpora.commute import commute_languages, image_folders, read_commute
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import RawText, StoredSplit
from fairseq_mmt.research.metrics.outputs import read_checked
from fairseq_mmt.research.metrics.scoring import is_lower_cased, looks_raw, normalized
from fairseq_mmt.research.metrics.sentence_scores import read_sentence_scores
from fairseq_mmt.research.metrics.test_set import TestSet, read_sentences
from fairseq_mmt.text.codec import Rules

_T = TypeVar("_T")


@dataclass(frozen=True)
class EvaluatedSet:
    name: str
    langs: tuple[str, str]
    whole: TestSet
    positions: list[int]  # of the sentences that are scored
    raw: RawText  # of the whole set, detokenised where it was not kept as written
    in_whole_pair: list[bool]
    photos: Callable[[], list[Path | None]]  # are looked for only if a system reads them
    rules: Rules = "none"  # by which its references were tokenised
    bleu_tokenizer: str = "none"
    lost_capitals: bool = False

    @classmethod
    def of_split(
        cls, databin: DataBin, split: str, subset: Path | None, images: Sequence[Path] = ()
    ) -> "EvaluatedSet":
        text, codec = StoredSplit(databin, split), databin.codec
        whole = TestSet.of_split(databin, split)
        sides = zip(
            RawText._fields,
            (codec.source, codec.target, codec.target),
            (text.sources, whole.references[0], whole.incorrect or []),
            strict=True,
        )
        raw = RawText._make(
            text.raw(side) or [tokenizer.text(line.split()) for line in lines]
            for side, tokenizer, lines in sides
        )

        def photos() -> list[Path | None]:
            paths = SplitPhotos.of(databin, images, required=False).of_split(databin, split)
            return [*map(paths.get, text.images)]

        lost = text.raw("source") is None and codec.tokenizer != "none"
        parts = whole, whole.positions(subset), raw, text.whole_pairs(), photos, codec.tokenizer
        return cls(split, databin.langs, *parts, lost_capitals=lost)

    @classmethod
    def of_pairs(
        cls,
        name: str,
        folder: Path,
        subset: Path | None,
        images: Sequence[Path] = (),
        langs: tuple[str, str] | None = None,
    ) -> "EvaluatedSet":
        """A folder in CoMMuTE's layout, scored as ``score --commute`` scores it."""
        langs = langs or commute_languages(folder)
        split, whole = read_commute(folder, *langs), TestSet.of_pairs(folder, langs[1])
        positions, names = whole.positions(subset), [sentence.image for sentence in split.sentences]

        def photos() -> list[Path | None]:
            folders = SplitPhotos(images or image_folders(folder) or [folder])
            folders.require((names[at] for at in positions), "Name their folder with --images.")
            return [folders.find(image) if image else None for image in names]

        assert split.raw
        pairs = [True] * len(whole)
        return cls(name, langs, whole, positions, split.raw, pairs, photos, bleu_tokenizer="13a")

    def kept(self, values: Sequence[_T]) -> list[_T]:
        """From a value for each sentence of the whole set, those of the scored sentences."""
        return [values[at] for at in self.positions]

    def in_references_form(self, lines: Sequence[str]) -> list[str]:
        references = self.whole.references[0]
        is_plain = is_lower_cased(references) and not looks_raw(references)
        if self.rules == "multi30k" or (is_plain and looks_raw(lines)):
            return normalized(lines, self.langs[1])
        return list(lines)

    def read_translations(self, path: Path) -> list[str]:
        return self._lined_up(read_checked(path, self.whole, self._counts()), path)

    def read_scores(self, path: Path) -> list[float]:
        return self._lined_up(read_sentence_scores(path), path)

    def test_set(self, references: Sequence[Path] = (), with_own: bool = True) -> TestSet:
        """The sentences that are scored, with further references."""
        scored = self.whole.keeping(self.positions)
        texts = scored.references if with_own or not references else []
        for path in references:
            if "" in (lines := read_sentences(path)):
                raise InputError(
                    f"{path}, line {lines.index('') + 1}: the reference is empty. Where a sentence "
                    "has fewer references than others, repeat one of them."
                )
            texts = [*texts, self.in_references_form(self._lined_up(lines, path))]
        return replace(scored, references=texts)

    def _counts(self) -> list[int]:
        return [len(self.whole), self.whole.original_count, len(self.positions)]

    def _lined_up(self, values: Sequence[_T], path: Path) -> list[_T]:
        """The scored sentences' values, from a file for the split, its original or the subset."""
        if len(values) not in self._counts():
            check_line_counts(path, len(values), self.whole.name, len(self.whole))
        if len(values) == len(self.whole):
            return self.kept(values)
        if len(values) == self.whole.original_count:
            return [values[line - 1] for line in self.kept(self.whole.lines)]
        return list(values)
