"""Gives a small translator's quotation marks and punctuation the target language's own form."""

import regex

# For each language, the marks round a quotation, and round one inside it.
_LOW_HIGH = ("„", "“"), ("‚", "‘")
_QUOTATION_MARKS = {
    **dict.fromkeys(("de", "cs", "sk"), _LOW_HIGH),
    "fr": (("«\xa0", "\xa0»"), ("“", "”")),
}
_MARK = regex.compile(r"""« ?| ?»|["„“”]|(?<!\w)['‘‚](?=\w)|(?<=\S)['‘’](?!\w)""")
_WORDS_START = regex.compile(r"""(?r)(?:^|[\s(\[:–-])[\p{Co}"'„“«]*""")
_SINGLE = "'‘’‚"


def typeset(text: str, lang: str) -> str:
    if lang not in _QUOTATION_MARKS:
        return text
    is_open = {False: False, True: False}  # by whether the marks are single

    def replaced(mark: regex.Match) -> str:
        before, after = text[: mark.start()], text[mark.end() :]
        starts_word = _WORDS_START.match(before) and after[:1].strip()
        opens = mark[0][0] in "«„‚" or ("»" not in mark[0] and bool(starts_word))
        is_single = mark[0] in _SINGLE
        is_paired = regex.search(r"\S['‘’](?!\w)", after) if opens else is_open[True]
        if is_single and not is_paired:
            return mark[0]  # an apostrophe
        if not opens and not is_open[is_single] and before[-1:].isdecimal():
            return mark[0]  # inches
        is_open[is_single] = opens
        return _QUOTATION_MARKS[lang][is_single and is_open[False]][not opens]

    text = regex.sub(r" (?=[“\xa0]\W*$)", "", _MARK.sub(replaced, text))
    if lang == "fr":
        text = regex.sub(r"(?<=[\w»)%]\p{Co}*) ?([:;?!]+)(?=\p{Co}*(?:\s|$))", "\xa0\\1", text)
        text = regex.sub(r"(?<=\pL)'(?=[\pL\p{Co}«])", "’", regex.sub(r"(?<=\d) ?%", "\xa0%", text))
    return text
