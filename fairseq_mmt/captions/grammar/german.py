"""Makes the article and the adjectives agree with a German noun."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from fairseq_mmt.captions.grammar.base import Filled, Gap, Grammar, Term
from fairseq_mmt.text.word_lists import word_table, zipf

_CASES = _NOMINATIVE, _ACCUSATIVE, _DATIVE, _GENITIVE = range(4)
_Paradigm = dict[str, list[str]]


def _paradigm(*rows: str) -> _Paradigm:
    """A row for each gender and the plural, and in it an ending for each case."""
    endings = [row.replace("-", "").split(" ") for row in rows]
    return dict(zip(("masc", "fem", "neut", "pl"), endings, strict=True))


_DER = _paradigm("er en em es", "ie ie er er", "as as em es", "ie ie en er")
_DIESER = _paradigm("er en em es", "e e er er", "es es em es", "e e en er")
_EIN = _paradigm("- en em es", "e e er er", "- - em es", "e e en er")
_WEAK = _paradigm("e en en en", "e e en en", "e e en en", "en en en en")
_MIXED = _paradigm("er en en en", "e e en en", "es es en en", "en en en en")
_STRONG = _paradigm("er en em en", "e e er er", "es es em en", "e e en er")

_ONE = re.compile(r"(d)(?:er|ie|as|e[mns])|(dies|jed|jen|welch)(?:e[mnrs]?)")
_OTHER = re.compile(r"([kmds]?ein|ihr|unser|euer|eur)(?:e[mnrs]?)?")
_ADJECTIVE = re.compile(r"(?!(?i:vier|sieben|hier|super)\b)([\w-]{2,}?)(e[mnrs]?)(,?)")
_CONTRACTIONS = word_table(
    "im=in dem, am=an dem, vom=von dem, zum=zu dem, zur=zu der, beim=bei dem, ins=in das"
)
_CONTRACTED = {whole: short for short, whole in _CONTRACTIONS.items()}
_PREPOSITIONS = {
    preposition: cases
    for prepositions, cases in (
        ("aus außer bei gegenüber mit nach seit von zu", (_DATIVE,)),
        ("durch für gegen ohne", (_ACCUSATIVE,)),
        ("an auf hinter in neben über unter vor zwischen", (_ACCUSATIVE, _DATIVE)),
    )
    for preposition in prepositions.split()
}
_LONGEST_PHRASE = 6
_HEAD = re.compile(rf"(.*?)(\S+)((?: (?:{'|'.join([*_PREPOSITIONS, *_CONTRACTIONS])}|de[rs]) .*)?)")
# Words that follow a noun's gender from afar: "eine der Orgeln", "die Orgel, die", and pronouns.
_PARTITIVE = re.compile(r"\b(?i:k?ein|jed|welch)e[mrsn]? (?:der|von|\w+er) (?:[a-zäöüß]+ )*$")
_PRONOUN = re.compile(
    r"^, (\w+ )?d(er|ie|as|e[mn]|essen|eren)\b|\b(er|sie|es|ih[mnr]\w*|sein\w*)\b"
)
_NUMERAL = re.compile(r"\d+|zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn|elf|zwölf")
_AUXILIARIES = ("ist", "sind", "war", "waren", "hat", "haben", "wird", "werden")
_LAST_VOWEL = re.compile("[aouA](?=[^aeiou]*$)")
_UMLAUTS = str.maketrans("aouAOU", "äöüÄÖÜ")


class _Determiner(NamedTuple):
    stem: str
    endings: _Paradigm
    adjective_endings: _Paradigm

    def form(self, gender: str, case: int) -> str:
        ending = self.endings[gender][case]
        return ("eur" if self.stem == "euer" and ending else self.stem) + ending


def _determiner(word: str) -> _Determiner | None:
    word = _CONTRACTIONS.get(word.lower(), word.lower()).split()[-1]
    if match := _ONE.fullmatch(word):
        return _Determiner(match[1] or match[2], _DER if match[1] else _DIESER, _WEAK)
    if match := _OTHER.fullmatch(word):
        return _Determiner("euer" if match[1] == "eur" else match[1], _EIN, _MIXED)
    return None


class German(Grammar):
    endings = r"(?:e?[ns]|e|ern?)?"
    joins_compounds = knows_genders = True
    articles: ClassVar = {"masc": "ein", "fem": "eine", "neut": "ein"}
    telling_articles: ClassVar = {"masc": "Der", "fem": "Die", "neut": "Das"}
    proxies: ClassVar = {
        "masc": word_table("hat=Hut, suitcase=Koffer, tower=Turm, doctor=Arzt, wine=Wein"),
        "fem": word_table("jacket=Jacke, bottle=Flasche, factory=Fabrik, aunt=Tante, milk=Milch"),
        "neut": word_table(
            "dress=Kleid, book=Buch, child=Kind, water=Wasser, hospital=Krankenhaus"
        ),
        "adjective": word_table("yellow=gelb, cheap=billig"),
    }

    def may_be_noun(self, text: str) -> bool:
        return text[:1].isupper()

    def around_head(self, text: str) -> tuple[str, str, str]:
        """The head is the last word before any preposition: "rote Tasche mit Gurt"."""
        match = _HEAD.fullmatch(text)
        return (match[1], match[2], match[3]) if match else ("", text, "")

    def joined(self, first_part: str, term: str) -> str:
        before, head, after = self.around_head(term)
        if first_part and not first_part.endswith("-"):
            head = head.lower() if head.isalpha() and head.istitle() else f"-{head}"
        return before + first_part + head + after

    def opened_by(self, text: str, old: Sequence[Term], term: str) -> str | None:
        stems = [re.escape(form.text) + link for form in old for link in ("", "s", "n")]
        patterns = (rf"\b{stem}(?:-| (?=[A-ZÄÖÜ]))?(\w{{3,}})" for stem in stems)
        matches = filter(None, (re.search(pattern, text) for pattern in patterns))
        if not (match := max(matches, key=lambda match: zipf(match[1], "de"), default=None)):
            return None
        if term.endswith(("ung", "heit", "keit", "ion", "tät", "schaft")):
            term += "s"
        # What is counted goes in as a plural: "Flaschen-Verkauf", but "Wolle-Verkauf".
        elif term.endswith("e") and zipf(f"{term}n", "de") > max(zipf(term, "de") - 1, 0):
            term += "n"
        compound = "-".join(word[0].upper() + word[1:] for word in (*term.split(), match[1]))
        return text[: match.start()] + compound + text[match.end() :]

    def plural(self, term: Term) -> Term | None:
        word = term.text
        if term.gender == "fem" and word.endswith(("e", "el", "ung", "heit", "keit", "ion")):
            return Term(word + ("n" if word.endswith(("e", "el")) else "en"), "fem", True)
        # Before these endings an a, o or u may take an umlaut: Vogel, but Pudel.
        is_same = term.gender != "fem" and re.search(r"([eiäöü][^aeiou]+e[lnr]|chen|lein)$", word)
        return term._replace(is_plural=True) if is_same else None

    def plurals(self, term: Term) -> list[str]:
        word = term.text
        last = re.search(r"(?i)(au|[aou])(?=[^aeiouäöü]*(e[lnr])?$)", word)
        changed = last and last[0][0].translate(_UMLAUTS)
        umlauted = f"{word[: last.start()]}{changed}{word[last.start() + 1 :]}" if last else word
        if re.search(r"(?<![ie])e[lnr]$|^Ge.*e$", word):
            return [umlauted, word + "n" * (term.gender == "fem")]
        if word.endswith("ier"):  # "Reviere". With no such form it stays, as "Spanier" does.
            return [word + "e"]
        forms = [umlauted + ending for ending in ("e", "er")]
        forms += [word + ending for ending in ("e", "er", "n", "en", "nen", "se", "s")]
        forms.append(re.sub("(um|us|a)$", "", word) + "en")
        return [*forms, word + "es"] if word.endswith("tch") else forms

    def feminines(self, masculine: Term) -> list[str]:
        word = masculine.text
        if masculine.is_plural:
            stems, ending = {word, re.sub("e?[ns]?$", "", word, count=1)}, "innen"
        else:
            stems, ending = {word, word.removesuffix("e")}, "in"
        stems |= {_LAST_VOWEL.sub(lambda m: m[0].translate(_UMLAUTS), stem) for stem in stems}
        irregular = {"mann": "frau", "männer": "frauen", "pfleger": "schwester"}
        return [stem + ending for stem in sorted(stems)] + [
            word.removesuffix(his) + hers for his, hers in irregular.items() if word.endswith(his)
        ]

    def looks_feminine(self, word: str) -> bool:
        return bool(re.search("(?<![ae])in(nen)?$|frau(en)?$", word))

    def opens_wrongly(self, before: str, term: Term) -> bool:
        return before == "Der " and term.gender == "neut" and not term.is_plural

    def fillings(self, gap: Gap, term: Term) -> list[Filled]:
        adjectives, head, tail = self.around_head(term.text)
        is_far = bool(_PRONOUN.search(gap.after) or _PARTITIVE.search(gap.before))
        if term.is_plural and re.search(r"(?i)\b(viel|wenig|etwas|ein\w?\w?) $", gap.before):
            return []  # the old word was no plural, though the source's is
        fillings = (
            Filled(opening + tail + gap.after, is_far and gender != gap.old.gender)
            for gender in ([term.gender] if term.gender else list(_DER)[:3])
            for opening in _openings(gap, adjectives + head, "pl" if term.is_plural else gender)
        )
        return list(dict.fromkeys(fillings))


def _openings(gap: Gap, noun: str, gender: str) -> Iterator[str]:
    """The sentence up to the end of the new noun, in each case that the old article allows."""
    # A word may follow an opening quotation mark or bracket with no space.
    parts = re.split(r"([\s\"„“»«(]+)", gap.before)
    places = [at for at in range(0, len(parts), 2) if parts[at]]
    words = [parts[at] for at in places]
    start, determiner = _phrase_start(words, gap.modifiers, not gap.has_determiner)
    cases = _open_cases(words, start, determiner, gap.old)
    role = "object" if "gibt" in words[max(0, start - 2) : start] else gap.role
    if _NOMINATIVE in cases and role and len(cases) > 1:
        cases = [case for case in cases if (case == _NOMINATIVE) == (role == "subject")]
    if gender == "pl" and gap.ending == "n" and _DATIVE in cases:
        cases = [_DATIVE]
    elif gender == "pl" and not gap.old.text.endswith(("n", "s")):
        cases = [case for case in cases if case != _DATIVE] or cases
    for case in cases:
        new = list(parts)
        for at, word in enumerate(_agreeing(words[start:], determiner, gender, case), start):
            new[places[at]] = word
        endings = determiner.adjective_endings if determiner else _STRONG
        *adjectives, head = noun.split()
        for word in adjectives:
            new.append(f"{m[1]}{endings[gender][case]} " if (m := _adjective(word)) else f"{word} ")
        opening = "".join(new)
        if gap.before[:1].isupper() or not gap.before:
            opening = opening[:1].upper() + opening[1:]
        yield from (opening + form for form in _noun_forms(head, gender, case))


def _adjective(word: str) -> re.Match[str] | None:
    """Matches an adjective's stem and ending. A capital may mean a noun: "Power Bank"."""
    match = _ADJECTIVE.fullmatch(word)
    return match if match and (word.islower() or zipf(f"{match[1]}em", "de")) else None


def _phrase_start(words: list[str], modifiers: int, bare: bool) -> tuple[int, _Determiner | None]:
    for at in reversed(range(max(0, len(words) - _LONGEST_PHRASE), len(words))):
        between = words[at + 1 :]
        if between and not _ADJECTIVE.fullmatch(between[-1]):
            break
        if determiner := _determiner(words[at]):
            is_pronoun = bare and determiner.stem == "d" and at and words[at - 1].endswith(",")
            if is_pronoun or (between and bare and not modifiers):
                break
            return at, determiner
        if words[at] in (*_PREPOSITIONS, *_AUXILIARIES) or not words[at].islower():
            break
    start = len(words)
    while start > max(0, len(words) - modifiers) and _is_bare_adjective(words, start - 1):
        start -= 1
    return start, None


def _is_bare_adjective(words: list[str], at: int) -> bool:
    word = words[at].lower() if at == 0 else words[at]
    is_other = word in _PREPOSITIONS or word in ("oder", "aber") or _determiner(word)
    return word.islower() and not is_other and bool(_adjective(words[at]))


def _open_cases(
    words: list[str], start: int, determiner: _Determiner | None, old: Term
) -> Sequence[int]:
    earlier = [word.lower() for word in words[:start] if not _NUMERAL.fullmatch(word)]
    previous = earlier[-1] if earlier else ""
    governed = _PREPOSITIONS.get(previous, _CASES if start else (_NOMINATIVE, _ACCUSATIVE))
    if determiner is None:
        if start == len(words) and previous not in _PREPOSITIONS and not previous.endswith("en"):
            return (_NOMINATIVE, _ACCUSATIVE)  # as after "viele"
        return [case for case in governed if case != _GENITIVE]
    written = words[start].lower()
    if written in _CONTRACTIONS:
        return [_ACCUSATIVE if written == "ins" else _DATIVE]
    # The translator's own article may be wrong for its noun, and still show the case.
    for genders in (["pl" if old.is_plural else old.gender], list(_DER)):
        fitting = {c for c in governed for g in genders if g and determiner.form(g, c) == written}
        if cases := sorted(fitting):
            return cases
    return governed


def _agreeing(
    words: list[str], determiner: _Determiner | None, gender: str, case: int
) -> Iterator[str]:
    endings = _STRONG
    if determiner:
        old, *words = words
        form = determiner.form(gender, case)
        endings = determiner.adjective_endings
        if whole := _CONTRACTIONS.get(old.lower()):
            form = f"{whole.split()[0]} {form}"
            form = _CONTRACTED.get(form, form)
        yield form.capitalize() if old[0].isupper() else form
    for word in words:
        match = _ADJECTIVE.fullmatch(word)
        yield match[1] + endings[gender][case] + match[3] if match and word != "oder" else word


def _noun_forms(noun: str, gender: str, case: int) -> list[str]:
    if gender == "pl":
        return [noun + "n" if case == _DATIVE and noun.endswith(("e", "er", "el")) else noun]
    if gender == "fem" or case == _NOMINATIVE:
        return [noun]
    strong = noun
    if case == _GENITIVE:
        strong += "es" if noun.endswith(("s", "ß", "x", "z", "sch")) else "s"
    # Weak nouns cannot be told from others by their ending: der Hase, but der Käse.
    if gender == "masc" and noun.endswith(("e", "ist", "ant", "ent", "bär", "Bär", "Mensch")):
        return [strong, noun + ("n" if noun.endswith("e") else "en")]
    return [strong]
