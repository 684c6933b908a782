"""Language codes, as users and models write them."""

from functools import cache

import langcodes

from fairseq_mmt.support.errors import InputError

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


def three_letters(tag: str) -> str:
    """ISO 639-3."""
    try:
        return langcodes.Language.get(plain_language(tag), normalize=False).to_alpha3()
    except LookupError:
        raise InputError(f'"{tag}" is no language code. Give a pair like en-de.') from None
