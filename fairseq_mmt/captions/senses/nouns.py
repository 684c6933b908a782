"""Finds the nouns of a sentence with a spaCy tagger, which is fetched if need be."""

from collections.abc import Iterator

from spacy.tokens import Span, Token

from fairseq_mmt.captions.glossary import MAX_TERM_WORDS, Glossary, glossary_key, listed_key
from fairseq_mmt.captions.values import Noun
from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.spacy_pipelines import load_pipeline
from fairseq_mmt.common.spacy_releases import pipeline_place
from fairseq_mmt.text.languages import plain_language

# Its list of words is most of the time to load. Other pipelines may keep their labels only there.
_NOT_NEEDED = {"en_core_web_md": ("strings",)}
_MODIFIERS = ("amod", "compound", "nummod", "nmod", "nk")
_DETERMINERS = ("det", "poss")
_ROLES = {
    **dict.fromkeys(("nsubj", "nsubjpass", "attr", "ROOT"), "subject"),
    **dict.fromkeys(("dobj", "obj", "pobj"), "object"),
}


class NounFinder:
    def __init__(self, tagger: str, lang: str, glossary: Glossary) -> None:
        self._glossary = glossary
        place = pipeline_place(tagger)
        try:
            self._pipeline = load_pipeline(place, exclude=["ner", *_NOT_NEEDED.get(tagger, ())])
        except (OSError, ValueError):
            raise SetupError(f"{place} is no spaCy pipeline. Check --tagger.") from None
        if plain_language(self._pipeline.lang) != lang:
            raise SetupError(
                f"{tagger} tags {self._pipeline.lang}, not {lang}. Choose another --tagger."
            )

    def nouns(self, sentence: str) -> list[Noun]:
        """The sentence's nouns, and its glossary terms of any part of speech."""
        with self._pipeline.memory_zone():  # or every new word would stay in its vocabulary
            return list(self._from_last(self._pipeline(sentence)[:]))[::-1]

    def _from_last(self, words: Span) -> Iterator[Noun]:
        end = len(words)
        while end:
            last = words[end - 1]
            spans = (words[start:end] for start in range(max(0, end - MAX_TERM_WORDS), end))
            listed = next(((span, key) for span in spans if (key := self._listed(span))), None)
            if listed:
                yield _listed_noun(*listed)
            # A compound's first part means what the whole does, so the picture has no say.
            elif last.pos_ == "NOUN" and last.dep_ != "compound":
                yield _noun(words[end - 1 : end])
            elif last.dep_ == "compound" and last.head.pos_ == "PROPN" and last.head.i > last.i + 1:
                yield _noun(words[end - 1 : end])._replace(is_title=True, is_named=True)
            end -= len(listed[0]) if listed else 1

    def _listed(self, span: Span) -> str | None:
        last = span[-1]
        if not self._glossary or span[0].is_punct or last.is_punct:
            return None
        if len(span) == 1 and last.pos_ == "PRON" and not last.is_upper:  # "us", and not "US"
            return None
        lemmas = [f"{span[:-1].text} {last.lemma_}"] if last.pos_ == "NOUN" else []
        return listed_key(self._glossary, span.text, *lemmas)


def _listed_noun(span: Span, key: str) -> Noun:
    """The noun for a glossary's key, which tells its number and lemma better than the tagger."""
    noun = _noun(span)._replace(listed_as=key, use=_use(span))
    is_inflected = glossary_key(span.text) != key
    return noun._replace(is_plural=True, lemma=key) if is_inflected else noun


def _use(span: Span) -> str:
    word = span.root
    roles = {child.dep_: child for child in word.children}
    # In "Chunky knit throw", a verb would have an s.
    lacks_s = word.lower_ == word.lemma_ and "nsubj" in roles and roles["nsubj"].tag_[:3] != "NNS"
    has_subject = "nsubj" in roles and (roles["nsubj"].pos_ == "PRON" or not lacks_s)
    is_verb = word.pos_ in ("VERB", "AUX") and word == span[0]
    if is_verb and (has_subject or roles.keys() & {"aux", "dobj", "prt"}):
        return "verb"
    if word.pos_ == "ADJ" or word.dep_ in ("amod", "acomp"):
        return "adjective"
    if word.dep_ in ("compound", "nmod") and word.head.is_lower:  # and no title of a name
        return "first part"
    is_name = word.pos_ == "PROPN" and span.start and not word.is_lower and "det" not in roles
    return "name" if is_name else "noun"


def _noun(span: Span) -> Noun:
    head: Token = span[-1]
    lefts = [left for left in head.lefts if left.i < span.start]
    modifiers = [left for left in lefts if left.dep_ in _MODIFIERS]
    first = min((modifier.left_edge.i for modifier in modifiers), default=span.start)
    parts = [left.lower_ for left in lefts if left.dep_ == "compound"]
    equals = _equals(head)
    aliases = (word for equal in equals for word in (equal, *equal.lefts))
    return Noun(
        span.text,
        span.start_char,
        f"{span[:-1].text} {head.lemma_ or head.text}".strip().lower(),
        "Plur" in head.morph.get("Number", []),
        span.doc[first : span.end].text,
        span.start - first,
        any(left.dep_ in _DETERMINERS for left in lefts),
        _role(head),
        head.dep_ in ("nsubj", "nsubjpass", "attr") and "Fin" in _verb_forms(head),
        parts[-1] if parts else "",
        equals=tuple(word.text for word in aliases if word.dep_ != "poss"),
        is_named=any(equal.pos_ == "PROPN" for equal in equals),
    )


def _equals(word: Token) -> list[Token]:
    """The other words for the same person: by "is", by "as", or side by side."""
    appositions = [child for child in word.children if child.dep_ == "appos"]
    while word.dep_ == "conj":
        word = word.head
    if word.dep_ == "appos":
        return [*appositions, word.head]
    verb = word.head.head if word.head.lower_ == "as" else word.head
    wanted = ("nsubj", "nsubjpass") if word.dep_ in ("attr", "oprd") or verb != word.head else ()
    wanted = ("attr", "oprd") if word.dep_ in ("nsubj", "nsubjpass") else wanted
    return appositions + [child for child in verb.children if child.dep_ in wanted]


def _verb_forms(word: Token) -> list[str]:
    helpers = [child for child in word.head.children if child.dep_ in ("aux", "auxpass")]
    return [form for verb in (word.head, *helpers) for form in verb.morph.get("VerbForm", [])]


def _role(word: Token) -> str | None:
    while word.dep_ == "conj":
        word = word.head
    if any(child.dep_ == "expl" for child in word.head.children):
        return None  # "There is a seal" may become "Es gibt", which takes an object
    return _ROLES.get(word.dep_)
