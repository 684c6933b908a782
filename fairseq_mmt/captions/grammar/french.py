"""Makes the word before a French noun agree with it. The translator sees to all others."""

import re
from itertools import product
from typing import ClassVar

from fairseq_mmt.captions.grammar.base import Filled, Gap, Grammar, Term
from fairseq_mmt.captions.words import spellings
from fairseq_mmt.text.word_lists import word_table, zipf

# Masculine, feminine, masculine before a vowel, feminine before a vowel, and the plurals.
_DETERMINERS = [
    row.split(",")
    for row in (
        "du ,de la ,de l',de l',des ,des ",
        "au ,à la ,à l',à l',aux ,aux ",
        "le ,la ,l',l',les ,les ",
        "un ,une ,un ,une ,des ,des ",
        "ce ,cette ,cet ,cette ,ces ,ces ",
        "mon ,ma ,mon ,mon ,mes ,mes ",
        "ton ,ta ,ton ,ton ,tes ,tes ",
        "son ,sa ,son ,son ,ses ,ses ",
        "notre ,notre ,notre ,notre ,nos ,nos ",
        "votre ,votre ,votre ,votre ,vos ,vos ",
        "leur ,leur ,leur ,leur ,leurs ,leurs ",
        "quel ,quelle ,quel ,quelle ,quels ,quelles ",
        "de ,de ,d',d',de ,de ",
        "beau ,belle ,bel ,belle ,beaux ,belles ",
        "nouveau ,nouvelle ,nouvel ,nouvelle ,nouveaux ,nouvelles ",
        "vieux ,vieille ,vieil ,vieille ,vieux ,vieilles ",
    )
]
_FEMININE_ENDINGS = {"eur": ("euse", "rice"), "er": ("ère",), "en": ("enne",), "on": ("onne",)}
_FEMININE_ENDINGS |= {"eux": ("euse",), "el": ("elle",), "if": ("ive",)}
_PLURALS = {"œil": "yeux", "ciel": "cieux", "monsieur": "messieurs", "madame": "mesdames"}
_PARTITIVE = re.compile(r"(?i)\b(?:chac|auc)?une? de")  # as in "l'une des"
_PREPOSITION = r"(?:à|au|aux|de|du|des|en|pour|sans|sur)$|[dl]'"
# The first parts of compounds that stay as they are: "porte-monnaie", "haut-parleurs".
_VERBS = str.split(
    "abat brise casse chasse coupe essuie gratte lave ouvre pare passe porte sèche taille tire"
)
_PREFIXES = str.split(
    "après arrière auto avant demi haut micro mini pique semi sous t tee vice week"
)


class French(Grammar):
    endings = "[sx]?"
    knows_genders = agrees_with_speaker = True
    articles: ClassVar = {"masc": "un", "fem": "une"}
    telling_articles = articles
    proxies: ClassVar = {
        "masc": word_table("hat=chapeau, knife=couteau, museum=musée, doctor=médecin, wine=vin"),
        "fem": word_table(
            "jacket=veste, bottle=bouteille, factory=usine, aunt=tante, flour=farine"
        ),
        "adjective": word_table("green=vert, heavy=lourd"),
    }

    def plural(self, term: Term) -> Term:
        """Inflects the noun and its adjectives, but not what follows a preposition or a verb."""
        parts = re.split(r"([ -])", term.text)
        for at in range(0, len(parts), 2):
            if at and re.match(_PREPOSITION, parts[at]):
                break
            is_first_of_several = not at and parts[1:2] == ["-"]
            if is_first_of_several and parts[0] in _VERBS:
                break
            if not (is_first_of_several and parts[0] in _PREFIXES):
                parts[at] = _plural(parts[at])
        return Term("".join(parts), term.gender, is_plural=True)

    def feminines(self, masculine: Term) -> list[str]:
        ending = "s" if masculine.is_plural else ""
        word = masculine.text.removesuffix(ending)
        forms = [
            word.removesuffix(his) + hers
            for his, choices in _FEMININE_ENDINGS.items()
            if word.endswith(his)
            for hers in choices
        ]
        return [form + ending for form in (*forms, word + "e")]

    def adjective_form(self, adjective: str, ending: str) -> str:
        if "e" in ending and not adjective.endswith("e"):
            feminines = (form for form in self.feminines(Term(adjective)) if zipf(form, "fr"))
            adjective = next(feminines, adjective)
        return self.plural(Term(adjective)).text if "s" in ending else adjective

    def looks_feminine(self, word: str) -> bool:
        return word.removesuffix("s").endswith(sum(_FEMININE_ENDINGS.values(), ()))

    def fillings(self, gap: Gap, term: Term) -> list[Filled]:
        paradigms = _last_words(gap.before.replace("’", "'")) or [(len(gap.before), [""] * 6)]
        is_far = gap.modifiers or any(map(str.isalpha, gap.after)) or _PARTITIVE.search(gap.before)
        fillings = []
        for (start, paradigm), gender in product(paradigms, self.articles):
            forms = _forms(paradigm, gender, term) if term.gender in (gender, None) else []
            for phrase in (form + term.text for form in forms):
                is_capital = gap.before[start:][:1].isupper() or not gap.before
                phrase = phrase[0].upper() + phrase[1:] if is_capital else phrase
                is_stale = bool(is_far) and gender != gap.old.gender
                fillings.append(Filled(gap.before[:start] + phrase + gap.after, is_stale))
        return list(dict.fromkeys(fillings))


def _plural(word: str) -> str:
    if word in _PLURALS or word.endswith(("s", "x", "z")):
        return _PLURALS.get(word, word)
    regular = re.sub("al$", "au", word) + ("x" if word.endswith(("al", "au", "eu", "œu")) else "s")
    # The word list knows the exceptions: "bals", "pneus", "hiboux" and "vitraux".
    forms = [regular, word + "s", word + "x", re.sub("ail$", "aux", word)]
    listed = [form for form in forms if form != word and spellings("fr").get(form) == word]
    return max(listed, key=lambda form: zipf(form, "fr"), default=regular)


def _last_words(before: str) -> list[tuple[int, list[str]]]:
    """Where the last words start, with each paradigm that has them: "des" is in two."""
    matches = [
        (match.start(), paradigm)
        for paradigm in _DETERMINERS
        for form in dict.fromkeys(paradigm)
        if (match := re.search(rf"(?<![\w-]){form}$", before, re.IGNORECASE))
    ]
    return [(start, paradigm) for start, paradigm in matches if start == min(matches)[0]]


def _forms(paradigm: list[str], gender: str, term: Term) -> list[str]:
    column = gender == "fem"
    if term.is_plural and paradigm[4] != "de ":  # which is elided before a plural too
        return [paradigm[4 + column]]
    first = term.text[0].lower()
    # Spelling does not tell "l'homme" from "la hache".
    columns = (0, 2) if first in "hy" else (2,) if first in "aâàeéèêiîoôœu" else (0,)
    return [paradigm[offset + column] for offset in columns]
