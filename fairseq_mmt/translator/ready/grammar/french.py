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
_PLURALS = {
    **{
        word: word + "s"
        for word in str.split(
            "aval bal cal cantal carnaval caracal cérémonial chacal festival gavial mistral "
            "narval pal récital régal rorqual serval sisal banal bancal fatal natal naval "
            "landau sarrau bleu émeu pneu"
        )
    },
    **{
        word: word + "x" for word in ["bijou", "caillou", "chou", "genou", "hibou", "joujou", "pou"]
    },
    **{
        word: word[:-2] + "ux"
        for word in ["bail", "corail", "émail", "soupirail", "travail", "vantail", "vitrail"]
    },
    **{"œil": "yeux", "ciel": "cieux", "monsieur": "messieurs", "madame": "mesdames"},
    **{"bonhomme": "bonshommes", "gentilhomme": "gentilshommes"},
}
_PARTITIVE = re.compile(r"(?i)\b((?:chac|auc)?un)e? $")  # as in "l'une des"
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
    auxiliaries = (("est", "sont"), ("était", "étaient"), ("trouve", "trouvent"))
    articles: ClassVar = {"masc": "un", "fem": "une"}

    def plural(self, term: Term) -> Term:
        """A noun's adjectives agree with it. What follows a preposition or a verb does not."""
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

    def looks_feminine(self, word: str) -> bool:
        return word.removesuffix("s").endswith(sum(_FEMININE_ENDINGS.values(), ()))

    def disagrees(self, before: str, term: Term, after: str) -> bool:
        others = {"masc": r"une|cette", "fem": r"un|ce|du|au"}.get(term.gender or "", "(?!)")
        return not term.is_plural and bool(re.search(rf"(?i)(?<![\w-])(?:{others}) $", before))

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
                opening = gap.before[: len(start)]
                if term.is_plural and gap.before.startswith("des ", len(start)):
                    opening = _PARTITIVE.sub(r"\1e " if gender == "fem" else r"\1 ", opening)
                fillings += [Filled(opening + phrase, gap.after, stale) for phrase in phrases]
        return list(dict.fromkeys(fillings))


def _plural(word: str) -> str:
    if word in _PLURALS or word.endswith(("s", "x", "z")):
        return _PLURALS.get(word, word)
    if word.endswith("al"):
        return word[:-2] + "aux"
    return word + ("x" if word.endswith(("au", "eu", "œu")) else "s")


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
    if is_plural and paradigm[4] != "de ":  # which is elided before a plural too
        return [paradigm[4 + column]]
    first = following[0].lower()
    # Spelling does not tell "l'homme" from "la hache".
    columns = (0, 2) if first in "hy" else (2,) if first in "aâàeéèêiîoôœu" else (0,)
    return [paradigm[each + column] for each in columns]
