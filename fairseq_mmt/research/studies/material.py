"""The sentences and photographs that a study is made from."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairseq_mmt.common.errors import InputError, check_line_counts, warn
from fairseq_mmt.common.files import read_lines, read_text, split_lines
from fairseq_mmt.databin.corpora.multi30k import read_image_list
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.research.metrics.outputs import check_no_subwords, read_output
from fairseq_mmt.research.metrics.scoring import looks_raw
from fairseq_mmt.research.metrics.test_set import read_sentences
from fairseq_mmt.research.studies.written import plain
from fairseq_mmt.text.codec import Tokenizer


@dataclass(frozen=True)
class Material:
    name: str
    lang: str
    images: list[str]
    sizes: list[tuple[int, int] | None]
    lines: Sequence[int]
    original_count: int
    sources: list[str] | None
    folders: SplitPhotos

    @classmethod
    def of_split(cls, databin: DataBin, split: str, images: Sequence[Path]) -> "Material":
        links = LinkSet(databin, HUMAN).split(split)
        text, name = links.text, f"{split} of {databin.path}"
        sizes = [links.size_of(index) for index in range(len(text))]
        sources = readable(text.sources, databin.source_lang)
        folders, count = SplitPhotos.of(databin, images), text.original_line_count
        folders.require_unchanged(databin, text.split)
        lang = databin.target_lang
        return cls(name, lang, text.images, sizes, text.lines, count, sources, folders)

    @classmethod
    def of_files(
        cls, image_list: Path, source: Path | None, lang: str, images: Sequence[Path]
    ) -> "Material":
        names, sources = read_image_list(image_list), None
        if source:
            sources = readable(_as_spaced_in(source, read_sentences(source)), "en")
            check_line_counts(source, len(sources), image_list, len(names))
        count, folders = len(names), SplitPhotos(images)
        lines = range(1, count + 1)
        return cls(str(image_list), lang, names, [None] * count, lines, count, sources, folders)

    def source(self, at: int) -> str:
        if self.sources is None:
            raise InputError("raters of this study need the source sentences. Give --source.")
        return self.sources[at]

    def read(self, paths: Sequence[Path]) -> list[list[str]]:
        """Reads files with a line for each sentence, or for each line of the split's original."""
        texts = []
        for path in paths:
            if len(self.lines) != self.original_count == len(read_lines(path)):
                whole = _as_spaced_in(path, read_output(path, self.original_count, self.name).lines)
                texts.append([whole[line - 1] for line in self.lines])
            else:
                lines = read_output(path, len(self.lines), self.name).lines
                texts.append(_as_spaced_in(path, lines))
            check_no_subwords(texts[-1], [], path)
        if len({any(line != line.lower() for line in text) for text in texts}) > 1:
            warn("some files have capitals and others have none, so raters can tell them apart")
        return [readable(text, self.lang) for text in texts]

    def with_photographs(self) -> list[int]:
        places = [at for at, name in enumerate(self.images) if name and self.folders.find(name)]
        if not places:
            raise InputError(f"no photograph of {self.name} is in {self.folders}. Check --images.")
        return places


def _as_spaced_in(path: Path, lines: list[str]) -> list[str]:
    """The lines of a plain file with their no-break spaces, which the readers for scoring drop."""
    written = split_lines(read_text(path))[: len(lines)] if path.is_file() else []
    is_plain_file = [line.split() for line in written] == [line.split() for line in lines]
    return [*map(plain, written)] if is_plain_file else lines


def readable(lines: Sequence[str], lang: str) -> list[str]:
    """Detokenises, as raters should not see the tokeniser's spaces and escapes."""
    if looks_raw(lines):
        return list(lines)
    # A line with a no-break space is no tokeniser's.
    return [
        Tokenizer(lang).text(words) if " ".join(words := line.split()) == line else line
        for line in lines
    ]


def sample(
    candidates: Sequence[int], count: int | None, chance: random.Random, what: str
) -> list[int]:
    if count and len(candidates) < count:
        warn(f"there are only {len(candidates):,} {what}, so the study takes them all")
    return sorted(chance.sample(candidates, min(count or len(candidates), len(candidates))))
