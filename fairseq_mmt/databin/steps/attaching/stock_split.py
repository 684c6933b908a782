"""A split of fairseq-preprocess as words again, with the user's links on them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from fairseq_mmt.common.errors import InputError, check_line_counts, warn
from fairseq_mmt.common.files import (
    parse_json,
    plain_or_gzipped,
    read_lines,
    read_text,
    split_lines,
    without_trailing_blanks,
)
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.corpora.own_corpus import read_pictures
from fairseq_mmt.databin.corpora.parallel_text import check_words
from fairseq_mmt.databin.steps.attaching.stock_files import StockFiles
from fairseq_mmt.databin.steps.attaching.word_bounds import (
    UNKNOWN,
    WORD_START,
    Words,
    words_by_marks,
    words_by_text,
)
from fairseq_mmt.databin.steps.summary import Unknown
from fairseq_mmt.databin.stored.splits import Split
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import with_links_on

_GIVE_TEXT = "Pass --text with the prefix that fairseq-preprocess was given for this split."


class StockSide:
    """One language of a split. A text file that fits the pieces gives back the unknown words."""

    def __init__(self, files: StockFiles, split: str, lang: str) -> None:
        self.lang, self.name = lang, f"{split} of {files.path}"
        self.kind, self.pieces = files.subwords, files.pieces(split, lang)
        self.sentences = [words_by_marks(self.kind, pieces) for pieces in self.pieces]
        unknown = sum(pieces.count(UNKNOWN) for pieces in self.pieces)
        self.unknown = Unknown(unknown, sum(map(len, self.pieces)))
        self.lacks_words = bool(unknown)

    def restore_from(self, path: Path) -> None:
        lines = self.lines_of(path)
        restored = []
        for number, (pieces, text) in enumerate(zip(self.pieces, lines, strict=True), 1):
            if (words := words_by_text(self.kind, pieces, text)) is None:
                raise InputError(
                    f"{path}, line {number} is not that of {self.name}, which is "
                    f'"{_shown(pieces)}". {_GIVE_TEXT}'
                )
            restored.append(words)
        self.sentences, self.lacks_words = restored, False

    def restore_from_any(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if self.lacks_words and path.is_file():
                with suppress(InputError):  # it has changed since, or is of another split
                    self.restore_from(path)

    def lines_of(self, path: Path) -> list[list[str]]:
        """The file's lines as words. Blank ones at the end count only if they became sentences."""
        lines, count = split_lines(read_text(path)), len(self.pieces)
        filled = len(without_trailing_blanks(lines))
        check_line_counts(path, max(filled, min(len(lines), count)), self.name, count)
        return [line.split() for line in lines[:count]]


class StockSplit:
    """Reads a split. ``text`` is the prefix of its text files, which are else looked for."""

    def __init__(
        self, files: StockFiles, name: str, links: Path | None = None, text: str | None = None
    ) -> None:
        self.notes: list[str] = []
        langs = files.langs_of(name)
        self.sides = [StockSide(files, name, lang) for lang in langs]
        self.source, count = self.sides[0], len(self.sides[0].pieces)
        for side in self.sides:
            counted = f"the {side.lang} side of {side.name}"
            check_line_counts(counted, len(side.pieces), f"its {langs[0]} side", count)
            if text:
                side.restore_from(plain_or_gzipped(Path(f"{text}.{side.lang}")))
            beside = [_beside(links, side.lang)] if links else []
            side.restore_from_any([*files.logged_texts(side.lang, count), *beside])
        linked = self._linked(links) if links else None
        for side in self.sides:
            for number, sentence in enumerate(side.sentences, 1):
                check_words(sentence.words, f"{side.name}, line {number}")
        sentences = linked or [Sentence(sentence.words) for sentence in self.source.sentences]
        self.split = Split(name, sentences, self._references(name), range(1, count + 1), count)

    def _references(self, name: str) -> list[tuple[str, ...]] | None:
        if len(self.sides) == 1:
            return None
        target = self.sides[1]
        if not target.lacks_words:
            return [sentence.words for sentence in target.sentences]
        if name != "train":
            warn(
                f"the references of {target.name} have {target.unknown.tokens:,} times {UNKNOWN}, "
                f"which lowers its scores. To restore those words, attach it with --text PREFIX"
            )
        # As in fairseq's own references, so that a translation's <unk> does not count as right.
        return [
            tuple(word.replace(UNKNOWN, f"<{UNKNOWN}>") for word in sentence.words)
            for sentence in target.sentences
        ]

    def _linked(self, path: Path) -> list[Sentence]:
        """Reads the links. Their positions count a line's "words", or those of P.SRC beside it."""
        source, lines = self.source, read_lines(path)
        if lines and lines[0].lstrip().startswith("["):
            lines = []  # which read_pictures refuses
        listed = [_listed_words(line, f"{path}, line {n}") for n, line in enumerate(lines, 1)]
        listed = listed if len(listed) == len(source.pieces) else [None] * len(source.pieces)
        if None in listed:
            with suppress(InputError):
                beside = source.lines_of(_beside(path, source.lang))
                pairs = zip(listed, beside, strict=True)
                listed = [words or self._words_of(text) for words, text in pairs]
        if None in listed:
            self.notes.append(
                f'{listed.count(None):,} lines of {path} have no "words", so nothing shows that '
                "they are in the data-bin's order"
            )
        counted = [
            words or stored.words for words, stored in zip(listed, source.sentences, strict=True)
        ]
        described = read_pictures(path, counted, source.name)
        linked = [
            self._on_stored_words(at, sentence, listed[at] is not None, f"{path}, line {at + 1}")
            for at, sentence in enumerate(described)
        ]
        pairs_of_sentences = zip(described, linked, strict=True)
        if moved := sum(old.regions != new.regions for old, new in pairs_of_sentences):
            self.notes.append(
                f"{moved:,} sentences are tokenised otherwise in the data-bin, so their links were "
                "moved to the same words there"
            )
        return linked

    def _words_of(self, text: Sequence[str]) -> tuple[str, ...]:
        """The words of a line that may be in pieces."""
        kind = self.source.kind
        is_whole = kind == "sentencepiece" and WORD_START not in "".join(text)
        return tuple(text) if is_whole else words_by_marks(kind, text).words

    def _on_stored_words(
        self, at: int, sentence: Sentence, has_words: bool, place: str
    ) -> Sentence:
        source = self.source
        if has_words and source.lacks_words:
            restored = words_by_text(source.kind, source.pieces[at], sentence.words)
            source.sentences[at] = restored or source.sentences[at]
        stored: Words = source.sentences[at]
        if not has_words:
            last = max((token for r in sentence.regions for token in r.tokens), default=-1)
            if stored.first_guessed is not None and last >= stored.first_guessed:
                raise InputError(
                    f"{place}: a piece of the sentence is {UNKNOWN}, so it is not known which is "
                    f'word {last}. {_GIVE_TEXT} Or give the line its "words".'
                )
        if sentence.words == stored.words:
            return sentence
        plain = replace(sentence, words=_comparable(sentence.words))
        if (moved := with_links_on(plain, _comparable(stored.words), place)) is None:
            fix = _GIVE_TEXT if UNKNOWN in "".join(stored.words) else "Keep both in the same order."
            raise InputError(
                f'{place} is about "{_shown(sentence.words)}", but that line of {source.name} is '
                f'"{_shown(stored.words)}". Check --split. {fix}'
            )
        return replace(moved, words=stored.words)


def _beside(links: Path, lang: str) -> Path:
    """The text file beside the links: P.en for P.jsonl."""
    prefix = links.name.removesuffix(".gz").removesuffix(".jsonl")
    return plain_or_gzipped(links.with_name(f"{prefix}.{lang}"))


def _listed_words(line: str, place: str) -> tuple[str, ...] | None:
    """The line's "words", or None. Other faults are reported when the line is read whole."""
    record = parse_json(line, place)
    words = record.get("words") if isinstance(record, dict) else None
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        return tuple(normalize("NFC", word) for word in words)
    return None


def _comparable(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(normalize("NFKC", unescape(word)).replace(WORD_START, "") for word in words)


def _shown(words: Sequence[str]) -> str:
    return " ".join(words[:12]) + " ..." * (len(words) > 12)
