"""The rules that a language may have for nouns, with defaults for one that has none."""

import re
from collections.abc import Sequence
from typing import ClassVar, NamedTuple


class Term(NamedTuple):
    """A noun of the target language."""

    text: str
    gender: str | None = None  # "masc", "fem" or "neut"
    is_plural: bool = False


class Gap(NamedTuple):
    """A translation with one noun taken out."""

    before: str
    old: Term
    after: str
    # Of the source's noun. They tell an adjective from a verb, and an article from a pronoun.
    modifiers: int
    has_determiner: bool
    role: str | None = None  # "subject" or "object", where the source says so
    ending: str = ""  # that the old noun had for its case


class Filled(NamedTuple):
    text: str
    is_stale: bool = False  # other words may still agree with the old noun


class Grammar:
    """With no rules, the term goes into the source, and the translator builds the sentence."""

    # What inflection may add to a noun, as a regular expression.
    endings = r"\w{0,2}"
    joins_compounds = False
    knows_genders = False  # whether ``feminines`` has rules
    agrees_with_speaker = False  # as in "je suis heureuse"
    articles: ClassVar[dict[str, str]] = {}
    telling_articles: ClassVar[dict[str, str]] = {}  # one for each gender, all different
    # By gender, English nouns that a translator has just one word for, and that word. They are a
    # garment, a thing, a place, a person and a substance, so that one suits most sentences.
    proxies: ClassVar[dict[str, dict[str, str]]] = {}

    def named(self, term: Term) -> str:
        """The term as the image-text model is given it: "eine Taste (Taste)".

        The article tells it the language. The second mention keeps it to that very word: having
        learned from translated captions, it would see "ein Siegel" in any seal.
        """
        article = "" if term.is_plural else self.articles.get(term.gender or "", "")
        return f"{article} {term.text} ({term.text})".lstrip()

    def may_be_noun(self, text: str) -> bool:
        return True

    def around_head(self, text: str) -> tuple[str, str, str]:
        """A term's words before the one that is inflected, that word, and the rest."""
        head, space, rest = text.partition(" ")
        return "", head, space + rest

    def joined(self, first_part: str, term: str) -> str:
        """The compound that ends in the term."""
        return first_part + term

    def opened_by(self, text: str, old: Sequence[Term], term: str) -> str | None:
        """``text`` with the term as a compound's first part. None if none of ``old`` is one."""
        return None

    def with_adjective(self, text: str, old: str, new: str) -> str:
        """``text`` with ``new`` for the adjective ``old``, in the same form."""

        def inflected(match: re.Match[str]) -> str:
            word = self.adjective_form(new, match[1])
            return word[0].upper() + word[1:] if match[0][0].isupper() else word

        return re.sub(rf"(?i)\b{old}(\w{{0,2}})\b", inflected, text)

    def adjective_form(self, adjective: str, ending: str) -> str:
        return adjective.removesuffix("e") + ending if ending else adjective

    def plural(self, term: Term) -> Term | None:
        """The term's plural if a rule gives it, or else None."""
        return None

    def plurals(self, term: Term) -> list[str]:
        """Every form that the plural might have. A word list says which exists."""
        return [plural.text] if (plural := self.plural(term)) else []

    def feminines(self, masculine: Term) -> list[str]:
        """Every form that the word for a woman might have. The dictionary says which exists."""
        return []

    def looks_feminine(self, word: str) -> bool:
        """Whether a word for a person, which the dictionary lacks, has a feminine ending."""
        return False

    def opens_wrongly(self, before: str, term: Term) -> bool:
        """Whether a sentence opens with an article that no singular allows: "Der Siegel"."""
        return False

    def fillings(self, gap: Gap, term: Term) -> list[Filled]:
        """Every way to write the sentence with the term, in the old noun's number, in the gap."""
        return []
