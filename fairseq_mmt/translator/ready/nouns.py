"""Read: the nouns of a sentence, and the tagger that finds them."""

import os
import zipfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import spacy
from spacy.tokens import Span, Token

from fairseq_mmt.support.downloads import cache_folder, downloaded, made_once, save_member
from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.translator.ready.glossary import MAX_TERM_WORDS, Glossary, glossary_key

RELEASES = "https://github.com/explosion/spacy-models/releases/download"
RELEASES_VARIABLE = "MMT_SPACY_URL"
_MODIFIERS = ("amod", "compound", "nummod", "nmod", "nk")
_DETERMINERS = ("det", "poss")
_ROLES = {
    **dict.fromkeys(("nsubj", "nsubjpass", "attr", "ROOT"), "subject"),
    **dict.fromkeys(("dobj", "obj", "pobj"), "object"),
}


class Noun(NamedTuple):
    text: str
    start: int  # in its sentence's characters
    lemma: str
    is_plural: bool
    phrase: str  # from its first modifier on
    modifiers: int
    has_determiner: bool
    role: str | None
    has_verb: bool  # that agrees with it
    # The word before it, where both make a compound: "tennis" of "tennis ball".
    compound: str = ""
    listed_as: str | None = None  # in the glossary

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class NounFinder:
    def __init__(self, tagger: str, lang: str, glossary: Glossary) -> None:
        self._glossary = glossary
        place = (
            tagger if spacy.util.is_package(tagger) or Path(tagger).is_dir() else _fetched(tagger)
        )
        try:
            self._pipeline = spacy.load(place, exclude=["ner"])
        except (OSError, ValueError):
            raise SetupError(f"{place} is no spaCy pipeline. Check --tagger.") from None
        if self._pipeline.lang != lang:
            raise SetupError(
                f"{tagger} tags {self._pipeline.lang}, not {lang}. Choose another --tagger."
            )

    def nouns(self, sentence: str) -> list[Noun]:
        """With the glossary's terms, whatever the tagger takes them for, unless it is a verb."""
        with self._pipeline.memory_zone():  # or every new word would stay in its vocabulary
            return list(self._from_last(self._pipeline(sentence)[:]))[::-1]

    def _from_last(self, words: Span) -> Iterator[Noun]:
        end = len(words)
        while end:
            last = words[end - 1]
            spans = (words[start:end] for start in range(max(0, end - MAX_TERM_WORDS), end))
            listed = next(((span, key) for span in spans if (key := self._listed(span))), None)
            if listed:
                yield _noun(listed[0])._replace(listed_as=listed[1])
            # A compound's first part means what the whole does, so the picture has no say.
            elif last.pos_ == "NOUN" and last.dep_ != "compound":
                yield _noun(words[end - 1 : end])
            end -= len(listed[0]) if listed else 1

    def _listed(self, span: Span) -> str | None:
        last = span[-1]
        if not self._glossary or span[0].is_punct or last.is_punct:
            return None
        if len(span) == 1 and (last.pos_ in ("VERB", "AUX") or last.dep_ == "compound"):
            return None
        keys = map(glossary_key, (span.text, f"{span[:-1].text} {last.lemma_}"))
        return next((key for key in keys if key in self._glossary), None)


def _noun(span: Span) -> Noun:
    head: Token = span[-1]
    lefts = [each for each in head.lefts if each.i < span.start]
    modifiers = [each for each in lefts if each.dep_ in _MODIFIERS]
    first = min((each.left_edge.i for each in modifiers), default=span.start)
    parts = [each.lower_ for each in lefts if each.dep_ == "compound"]
    return Noun(
        span.text,
        span.start_char,
        f"{span[:-1].text} {head.lemma_ or head.text}".strip().lower(),
        "Plur" in head.morph.get("Number", []),
        span.doc[first : span.end].text,
        span.start - first,
        any(each.dep_ in _DETERMINERS for each in lefts),
        _role(head),
        head.dep_ in ("nsubj", "nsubjpass", "attr") and "Fin" in _verb_forms(head),
        parts[-1] if parts else "",
    )


def _verb_forms(word: Token) -> list[str]:
    helpers = [each for each in word.head.children if each.dep_ in ("aux", "auxpass")]
    return [form for each in (word.head, *helpers) for form in each.morph.get("VerbForm", [])]


def _role(word: Token) -> str | None:
    while word.dep_ == "conj":
        word = word.head
    if any(each.dep_ == "expl" for each in word.head.children):
        return None  # "There is a seal" may become "Es gibt", which takes an object
    return _ROLES.get(word.dep_)


def _fetched(name: str) -> Path:
    """The pipeline's data from its wheel. None of the wheel's code is kept."""
    release = f"{name}-{spacy.util.get_minor_version(spacy.__version__)}.0"
    url = f"{os.environ.get(RELEASES_VARIABLE) or RELEASES}/{release}/{release}-py3-none-any.whl"
    if not name.isidentifier():
        raise SetupError(f"{name} does not exist. Give --tagger a spaCy pipeline's name or folder.")

    def fetch(folder: Path) -> None:
        try:
            with downloaded(url, f"the tagger {name}") as file, zipfile.ZipFile(file) as wheel:
                for member in wheel.infolist():
                    parts = PurePosixPath(member.filename).parts
                    if parts[:2] == (name, release) and ".." not in parts and not member.is_dir():
                        path = folder.joinpath(*parts[2:])
                        save_member(wheel.open(member), member.file_size, path)
            if not (folder / "config.cfg").is_file():
                raise ValueError("the download holds no pipeline")
        except (OSError, ValueError, HTTPException, zipfile.BadZipFile) as error:
            raise SetupError(
                f"cannot get the tagger {name} from {url} ({error}). Install it with: python -m "
                f"spacy download {name}, or as conda-forge's spacy-model-{name}."
            ) from None

    return made_once(cache_folder() / "taggers" / release, fetch)
