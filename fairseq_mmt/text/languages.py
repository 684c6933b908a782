"""Language codes, as users and models write them."""

from functools import cache

import langcodes

from fairseq_mmt.common.errors import InputError

# Standard forms that CLDR does not give their macrolanguage's code.
_STANDS_FOR = {"nb": "no", "fil": "tl", "pob": "pt"}


def _parsed(tag: str) -> langcodes.Language:
    try:
        return langcodes.Language.get(tag)
    except (LookupError, ValueError):
        raise InputError(f'"{tag}" is no language code. Give a pair like en-de.') from None


@cache
def plain_language(tag: str) -> str:
    """The shortest code, with no script or region: "ar" for arb_Arab, and "zh" for zh-Hant."""
    language = _parsed(tag).prefer_macrolanguage().language or tag
    return _STANDS_FOR.get(language, language)


def usual_tag(tag: str) -> str:
    """The tag as people write it: "de" for deu_Latn, "pt-BR", and "zh-Hans" for zh-CN."""
    language, script = plain_language(tag), script_of(tag)
    if language == "zh" or script != script_of(language):
        return f"{language}-{script}"
    return "-".join(filter(None, (language, _parsed(tag).territory)))


def script_of(tag: str) -> str | None:
    """The script that the tag names, or else its usual one: "Hant" for zh-TW."""
    return _parsed(tag).prefer_macrolanguage().maximize().script


def language_name(tag: str, in_lang: str = "en") -> str:
    """The name to show, such as "Portuguese (Brazil)"."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(tag, sep="-").get_display_name(in_lang) or tag
    except (UnknownLocaleError, ValueError):
        return Locale("en").languages.get(tag, f"the language with the code {tag}")


def three_letters(tag: str) -> str:
    """The language's ISO 639-3 code, such as "deu"."""
    try:
        return langcodes.Language.get(plain_language(tag), normalize=False).to_alpha3()
    except LookupError:
        raise InputError(f'"{tag}" is no language code. Give a pair like en-de.') from None
