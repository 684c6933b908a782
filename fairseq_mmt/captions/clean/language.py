"""Tells whether a sentence is in another language than the source's."""

import langcodes
import regex

from fairseq_mmt.captions.words import WORD
from fairseq_mmt.text.word_lists import has_counts, zipf

# On the Zipf scale, as a mean over the words.
_FAMILIAR = 4.2  # with no word unknown, a sentence of such common words needs no second look
_LEAD = 0.9  # that another language must have
_NATIVE_WORD = 1.0  # by which one word must be commoner in the source's language to prove it
_FLOOR = 3.0  # where the short word lists end
_SCRIPTS = {"Jpan": "Han Hira Kana", "Kore": "Hang Han", "Hans": "Han", "Hant": "Han"}


def is_foreign(text: str, lang: str, target_lang: str) -> bool:
    """True only on clear evidence, since a statistical guess is often wrong for a few words."""
    if _share_in_script(text, lang) < 0.3:
        return True
    words = [part for word in WORD.findall(text) for part in regex.split("['’]", word)]
    words = [word for word in words if text.isupper() or not word[1:].isupper()]  # no acronyms
    if not has_counts(lang) or not words or regex.search(r"[\p{Han}\p{Thai}]", text):
        return False
    in_source = [max(zipf(word, lang), _FLOOR) for word in words]
    if min(in_source) > _FAMILIAR:
        return False
    if all(word[0].isupper() for word in words) and len(words) < 4 and lang != target_lang:
        return False  # a name
    import py3langid

    guesses = [guess for guess, _ in py3langid.rank(text)[:2]]
    for other in () if guesses[0] == lang else {*guesses, target_lang} - {lang}:
        in_other = [max(zipf(word, other, "small"), _FLOOR) for word in words]
        leads = [their - ours for their, ours in zip(in_other, in_source, strict=True)]
        against = sum(lead < -_NATIVE_WORD for lead in leads)
        if sum(leads) >= _LEAD * max(len(leads), 2) and 4 * against < len(leads):
            return True
    return False


def _share_in_script(text: str, lang: str) -> float:
    if lang in ("sr", "uz", "kk", "az", "ku", "pa", "mn"):  # each is written in several
        return 1
    script = langcodes.Language.get(lang).maximize().script or "Latn"
    classes = "".join(rf"\p{{Script={name}}}" for name in _SCRIPTS.get(script, script).split())
    try:
        return len(regex.findall(f"[{classes}]", text)) / max(len(regex.findall(r"\pL", text)), 1)
    except regex.error:
        return 1
