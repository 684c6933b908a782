"""How a translation addresses its reader: du or Sie, tu or vous."""

import regex

_PRONOUNS = {
    "de": {
        "formal": ["Sie", "Ihnen", "Ihr", "Ihre", "Ihrem", "Ihren", "Ihrer", "Ihres"],
        "informal": str.split("du dich dir dein deine deinem deinen deiner deines euch euer eure"),
    },
    "fr": {"formal": ["vous", "votre", "vos"], "informal": ["tu", "toi", "te", "ton", "ta", "tes"]},
}
_FRENCH_ORDER = r"\pL{3,}(?<!\bass|\bch|\brend)ez"
_OTHER_SENSES = regex.compile(r"(?i)rendez-vous|\b(?:un|le|du|au) ton\b")
_YOU = regex.compile(r"(?i)\b(?:you|your|yours|yourself|yourselves|please)\b")
_OTHERS = regex.compile(r"(?i)\b(?:she|her|hers|they|them|their|theirs|it|its)\b")


def knows_address(target_lang: str) -> bool:
    return target_lang in _PRONOUNS


def may_address(source: str, lang: str) -> bool:
    """Whether a sentence may speak to its reader. With no "you", it may still be an order."""
    return lang != "en" or bool(_YOU.search(source)) or source.endswith("!")


def wrong_address(source: str, translation: str, target_lang: str, wanted: str) -> str | None:
    """The first word that is formal where informal is ``wanted``, or the other way round."""
    other = "formal" if wanted == "informal" else "informal"
    words = _PRONOUNS.get(target_lang, {}).get(other, [])
    pattern = rf"(?i)\b(?:{'|'.join(words) or '(?!)'})\b"
    if (target_lang, other) == ("de", "formal"):
        # At a sentence's start, "Sie" is also "she" and "they".
        is_you = _YOU.search(source) and not _OTHERS.match(source)
        pattern = r"(?<=[\w,] )" * (not is_you) + pattern.removeprefix("(?i)")
    elif (target_lang, other) == ("fr", "formal"):
        pattern += rf"|\b{_FRENCH_ORDER}\b"
    match = regex.search(pattern, _OTHER_SENSES.sub("", translation))
    return match[0] if match else None
