"""A sentence's numbers and measures, and how the target language may write each."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial
from itertools import product
from typing import Literal

import regex
from babel import Locale, UnknownLocaleError, numbers, units
from num2words import num2words

from fairseq_mmt.captions.values import Fact
from fairseq_mmt.captions.words import STAND_IN, literal, places

# Those that translators turn into a metric unit, and leave the number as it is. In CLDR's names.
_UNITS = {
    r"square f(?:oo|ee)t": "area-square-foot",
    r"fluid ounces?": "volume-fluid-ounce",
    r"mph|miles per hour": "speed-mile-per-hour",
    r"° ?F|degrees Fahrenheit": "temperature-fahrenheit",
    r"inch(?:es)?": "length-inch",
    r"f(?:oo|ee)t": "length-foot",
    r"yards?": "length-yard",
    r"miles?": "length-mile",
    r"ounces?": "mass-ounce",
    r"pounds?": "mass-pound",
    r"gallons?": "volume-gallon",
    r"quarts?": "volume-quart",
    r"acres?": "area-acre",
}
_UNIT = regex.compile(rf"(?i)[ -]?(?:{'|'.join(f'({unit})' for unit in _UNITS)})\b")
# An English billion is not a German one.
_MAGNITUDES = {"million": 10**6, "billion": 10**9, "bn": 10**9, "trillion": 10**12}
_MAGNITUDE = regex.compile(rf"(?i)[ -]?({'|'.join(_MAGNITUDES)})\b")
_CURRENCIES = {"$": r"\$|USD|dol+[aá]r", "£": "£|GBP", "€": "€|EUR"}
_CURRENCY_CODES = {"$": "USD", "£": "GBP", "€": "EUR"}
_LENGTHS: tuple[Literal["long", "short"], ...] = ("long", "short")
_LARGEST_SPELLED = 1000
_IN_A_WORD = regex.compile(r"(?r)\p{Lu}{2}")


@cache
def locale_of(lang: str) -> Locale:
    try:
        return Locale.parse(lang, sep="-")
    except (UnknownLocaleError, ValueError):
        return Locale("en")


def counts_24_hours(lang: str) -> bool:
    return "H" in locale_of(lang).time_formats["short"].pattern


def _symbols(lang: str) -> tuple[str, str]:
    return numbers.get_group_symbol(locale_of(lang)), numbers.get_decimal_symbol(locale_of(lang))


def _numbers(text: str, lang: str) -> Iterator[regex.Match]:
    group, point = map(regex.escape, _symbols(lang))
    whole = rf"(?P<whole>[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?!\d)|\d+)"
    # Each part of a version or a date, such as 1.2.3, is a number of its own.
    fraction = rf"(?:(?<!\d{point}\d+){point}(?P<fraction>\d+)(?!{point}?\d))?"
    in_codes = places(code.span() for code in STAND_IN.finditer(text))
    for match in regex.finditer(whole + fraction, text, regex.ASCII):
        # The digit of "WW1" belongs to a word, which may be translated.
        if match.start() not in in_codes and not _IN_A_WORD.match(text, endpos=match.start()):
            yield match


def localised(text: str, lang: str, target_lang: str) -> dict[str, str]:
    """Maps each number to its form in the target language: 1,200 is 1.200 in German."""
    rewritten_as = {
        match[0]: _rewritten(match, lang, target_lang)
        for match in _numbers(text, lang)
        # After a name, it is a version or a model: "iOS 17.2", "f/2.8".
        if not (
            match["fraction"]
            and regex.match(r"(?r)\S (?=\pL*\p{Lu})\pL++ |\pL/?", text, endpos=match.start())
        )
    }
    rewritten = set(rewritten_as.values())
    return {old: new for old, new in rewritten_as.items() if old not in rewritten}


def as_price(text: str, lang: str, target_lang: str) -> str:
    """A price like "¥1,200" as the target language writes it. Other text is unchanged."""
    number = next(_numbers(text, lang), None) if regex.fullmatch(r"\p{Sc}[\d.,]+", text) else None
    if not number or number[0] != text[1:]:
        return text
    return _with_symbol(_rewritten(number, lang, target_lang), text[0], locale_of(target_lang))


def _with_symbol(amount: str, symbol: str, locale: Locale) -> str:
    leads = locale.currency_formats["standard"].pattern.startswith("¤")
    return symbol + amount if leads else f"{amount} {symbol}"


def _rewritten(match: regex.Match, lang: str, target_lang: str) -> str:
    symbols = zip(_symbols(lang), _symbols(target_lang), strict=True)
    return match[0].translate({ord(old): new for old, new in symbols})


def quantities(text: str, lang: str, target_lang: str) -> Iterator[Fact]:
    target = locale_of(target_lang)
    for match in _numbers(text, lang):
        (start, end), digits = match.span(), regex.sub(r"\D", "", match["whole"])
        if text[start - 1 : end] == ":00":
            continue  # "19 Uhr"
        wanted = [_number_pattern(match, target_lang)]
        rendering = _rewritten(match, lang, target_lang)
        value = Decimal(f"{digits[:18]}.{(match['fraction'] or '0')[:6]}").normalize()
        variants = product((value, Decimal(1)), _LENGTHS)
        if lang == "en" and (magnitude := _MAGNITUDE.match(text, end)):
            end, scale = magnitude.end(), _MAGNITUDES[magnitude[1].lower()]
            compact = partial(numbers.format_compact_decimal, locale=target, fraction_digits=3)
            rendering, *_ = forms = [compact(n * scale, format_type=size) for n, size in variants]
            wanted.append(_any_of(forms, 7))
        elif lang == "en" and (unit := _UNIT.match(text, end)):
            end, name = unit.end(), list(_UNITS.values())[unit.lastindex - 1]
            with_unit = partial(units.format_unit, locale=target)
            rendering, *_ = forms = [with_unit(n, name, size) for n, size in variants]
            wanted.append(_any_of([*forms, unit[unit.lastindex]], 4))
        if symbol := regex.search(r"[$£€]$", text[max(start - 1, 0) : start]):
            start, name = start - 1, _CURRENCY_CODES[symbol[0]]
            words = numbers.get_currency_name(name, 2, target).replace("-", " ").split()
            stems = [regex.escape(word[:4]) for word in words if len(word) > 3]
            wanted.append("|".join([_CURRENCIES[symbol[0]], *stems]))
            rendering = _with_symbol(rendering, symbol[0], target)
        pattern = "(?is)^" + "".join(f"(?=.*?(?:{part}))" for part in wanted)
        is_measure, is_time = len(wanted) > 1, ":" in text[max(start - 1, 0) : end + 1]
        if is_measure:
            pattern += "|" + literal(rendering)
        kind: Literal["measure", "number"] = "measure" if is_measure else "number"
        yield Fact(kind, start, end, text[start:end], pattern, None if is_time else rendering)


def _number_pattern(match: regex.Match, target_lang: str) -> str:
    digits, fraction = regex.sub(r"\D", "", match["whole"]), (match["fraction"] or "").rstrip("0")
    grouped = regex.sub(r"(?<=\d)(?=(?:\d{3})+$)", r"[.,'\\s]?", digits[:30].lstrip("0") or "0")
    decimals = rf"[.,]{literal(fraction)}0*" if fraction else ""
    forms = [rf"(?<!\d)0*{grouped}{decimals}(?!\d)"]
    if len(digits) > 30:
        return literal(digits)
    if regex.match(r"['’]?s\b", match.string, pos=match.end()):
        forms.append(digits[-2:])  # the 1980s are "die 80er"
    if not fraction and int(digits) <= _LARGEST_SPELLED:
        for kind in ("cardinal", "ordinal"):
            with suppress(NotImplementedError, TypeError):
                word = num2words(int(digits), lang=target_lang.partition("-")[0], to=kind)
                # Without its ending: "eins" and "erste" inflect.
                inflects = len(word) > 3 and (kind == "ordinal" or int(digits) < 2)
                forms.append(regex.escape(word[:-1] if inflects else word))
    return "|".join(forms)


def _any_of(forms: list[str], stem: int) -> str:
    """A pattern for any of the forms without its number, by ``stem`` letters of each word."""
    bare = (regex.findall(r"[^\d\s.,]+", form) for form in forms)
    return "|".join(
        r"(?<!\pL)"
        + r"\S*\s?\S*?".join(regex.escape(word[:stem]) for word in words)
        + r"(?!\pL)" * (len(words[-1]) < 3)
        for words in bare
        if words
    )
