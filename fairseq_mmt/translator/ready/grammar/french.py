"""Makes the determiner and the adjectives before a French noun agree with it."""

import re
from typing import ClassVar

from fairseq_mmt.translator.ready.grammar.base import Filled, Gap, Grammar, Term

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
    )
]
_REGULAR = "petit grand joli jeune propre autre seul vrai même énorme unique immense meilleur"
_ADJECTIVES = [
    [f"{form} " for form in row.split()]
    for row in (
        "beau belle bel belle beaux belles",
        "nouveau nouvelle nouvel nouvelle nouveaux nouvelles",
        "vieux vieille vieil vieille vieux vieilles",
        "bon bonne bon bonne bons bonnes",
        "gros grosse gros grosse gros grosses",
        "long longue long longue longs longues",
        "tel telle tel telle tels telles",
        "mauvais mauvaise mauvais mauvaise mauvais mauvaises",
        "premier première premier première premiers premières",
        "dernier dernière dernier dernière derniers dernières",
        *(
            f"{his} {hers} {his} {hers} {his}s {hers}s"
            for his in _REGULAR.split()
            for hers in [his.removesuffix("e") + "e"]
        ),
    )
]
_FEMININE_ENDINGS = {"eur": ("euse", "rice"), "er": ("ère",), "en": ("enne",), "on": ("onne",)}


class French(Grammar):
    endings = "[sx]?"
    auxiliaries = (("est", "sont"), ("était", "étaient"), ("trouve", "trouvent"))
    articles: ClassVar = {"masc": "un", "fem": "une"}

    def plural(self, term: Term) -> Term:
        head, space, rest = term.text.partition(" ")
        if head.endswith("al"):
            head = head[:-2] + "aux"
        elif not head.endswith(("s", "x", "z")):
            head += "x" if head.endswith(("au", "eu", "bijou", "caillou", "chou", "genou")) else "s"
        return Term(head + space + rest, term.gender, is_plural=True)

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

    def fillings(self, gap: Gap, term: Term) -> list[Filled]:
        before, paradigms = gap.before.replace("’", "'"), []
        while found := _last_of(before, _ADJECTIVES):
            before, paradigm = found[0]
            paradigms.append(paradigm)
        is_stale = term.is_plural != gap.old.is_plural
        has_rest = any(map(str.isalpha, gap.after))
        fillings = []
        for start, determiner in _last_of(before, _DETERMINERS) or [(before, [""] * 6)]:
            for gender in [term.gender] if term.gender else ["masc", "fem"]:
                phrases = [term.text]
                for paradigm in (*paradigms, determiner):
                    phrases = [
                        form + phrase
                        for phrase in phrases
                        for form in _forms(paradigm, gender, term.is_plural, phrase)
                    ]
                if gap.before[len(start) :][:1].isupper() or not gap.before:
                    phrases = [phrase[0].upper() + phrase[1:] for phrase in phrases]
                stale = has_rest and (is_stale or gender != gap.old.gender)
                fillings += [
                    Filled(gap.before[: len(start)] + phrase, gap.after, stale)
                    for phrase in phrases
                ]
        return list(dict.fromkeys(fillings))


def _last_of(before: str, paradigms: list[list[str]]) -> list[tuple[str, list[str]]]:
    """What precedes the last words, and each paradigm that has them: "des" is in two."""
    found = [
        (match.start(), paradigm)
        for paradigm in paradigms
        for form in dict.fromkeys(paradigm)
        if (match := re.search(rf"(?<![\w-]){form}$", before, re.IGNORECASE))
    ]
    earliest = min((start for start, _ in found), default=0)
    return [(before[:start], paradigm) for start, paradigm in found if start == earliest]


def _forms(paradigm: list[str], gender: str, is_plural: bool, following: str) -> list[str]:
    column = gender == "fem"
    if is_plural:
        return [paradigm[4 + column]]
    first = following[0].lower()
    # Spelling does not tell "l'homme" from "la hache".
    columns = (0, 2) if first in "hy" else (2,) if first in "aâàeéèêiîoôœu" else (0,)
    return [paradigm[each + column] for each in columns]
