"""Cuts a caption's text into the stretches that an engine translates, one at a time."""

import unicodedata
from collections.abc import Iterator

import regex
import sentencex

from fairseq_mmt.captions.clean.kept import ATOM, BREAK, EMOJI, credit_start
from fairseq_mmt.captions.traced import Traced
from fairseq_mmt.captions.words import WORD, is_function_word
from fairseq_mmt.text.word_lists import zipf

_LINE_END = r"\r\n|[\n\r\v\f\x85\u2028\u2029]"
_WRAPPED_FROM = 50  # characters in a line
_SYMBOL = rf"(?:(?!{ATOM})[\p{{So}}•→←›|–—-])"
_HANDLE = regex.compile(r"(?:<[^<>]+>)*+(?:[#@](?:<[^<>]+>)*+\w|[a-z]+://|www\.)")
# Joiners are left, since some scripts and emoji need them.
_INVISIBLE = r"[\xad\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
_STYLED = r"[\ufb00-\ufb06\uff01-\uff5e\U0001d400-\U0001d7ff]"  # ligatures, wide and bold letters
_TOUCHING = regex.compile(
    rf"(?<=(?P<before>\pL{{3,30}})[.,;:!?]?){ATOM}(?=(?P<after>\pL{{3,30}})?)"
    rf"|{ATOM}(?=(?P<after>\pL{{3,30}}))"
)
# After a handle that is the sentence's subject, and not the one who is spoken to.
_SUBJECTS_VERB = regex.compile(r"(?:is|was|has|and|\p{Ll}{3,}ed)\b(?! (?:i|you|it|that|this)\b)")
_DATELINE = regex.compile(r"(?P<part>[\p{Lu} .,'-]{3,60}) [-–] (?P<part>\d\d? \p{Lu}{3,9}): ")
_NO_END = regex.compile(
    r"(?<=\b(?:Mr|Mrs|Ms|Mx|Dr|St|Mt|Gen|No|\p{Lu})\.) (?!(?:The|A|It|He|She|They|We|I)\b)"
    r"|(?<=\b(?:est|asst|appt|misc)\.) (?!\p{Lu})"
    # Who said it.
    r"""|(?<=["”’']) (?:\p{Ll}|(?:[\pL.]+ ){1,3}(?:said|says|asked|asks|told|replied|added)\b)"""
)
_PRONOUNS = ("it", "you", "me", "this", "that")  # function words that may end a sentence
_REAL_WORD = 2.5  # on the Zipf scale


def plain_letters(text: Traced, lang: str) -> Traced:
    """Removes invisible characters and font styles, which hide a word from a translator."""

    def unbroken(run: regex.Match) -> str:
        """Removes spaces of no width inside a word, and makes those between words plain."""
        joined = run[0].replace("\u200b", "")
        is_word = zipf(joined, lang) >= _REAL_WORD
        return joined if is_word else " ".join(run[0].replace("\u200b", " ").split())

    text = text.sub(_INVISIBLE, lambda _: "").sub(r"(?<!\pL)\pL*+(?:\u200b\pL*+)++", unbroken)
    if lang in ("zh", "ja"):  # where wide punctuation is the usual kind
        return text
    return text.sub(_STYLED, lambda match: unicodedata.normalize("NFKC", match[0]))


def blocks(text: Traced, lang: str, reads_emoji: bool) -> Iterator[Traced]:
    """Cuts at block tags, line ends and emoji that stand for a full stop. Drops credits."""

    def line_end(match: regex.Match) -> str:
        line = regex.match(rf"(?r)[^\n\r{BREAK}]*", match.string, endpos=match.start())[0].strip()
        is_open = len(line) >= _WRAPPED_FROM or line.endswith(",") or _needs_more(line, lang)
        goes_on = regex.match(r"[ \t]*\p{Ll}", match.string, pos=match.end())
        return " " if is_open and goes_on and not line.endswith((".", "!", "?")) else BREAK

    def emoji(match: regex.Match) -> str:
        before, after = match.string[: match.start()], match.string[match.end() :]
        is_stop = len(WORD.findall(after[:80])) > 1 or before.rstrip().endswith((".", "!", "?"))
        return BREAK if is_stop and not reads_emoji and not _needs_more(before, lang) else match[0]

    def apart(match: regex.Match) -> str:
        """Parts a placeholder from a word that it touches, so that the word is translated."""
        if zipf(match["before"] or match["after"], lang) < _REAL_WORD:
            return match[0]
        is_outermost = not match.string[: match.start()].strip() or match.end() == len(match.string)
        spaced = " " * bool(match["before"]) + ATOM + " " * bool(match["after"])
        return BREAK if is_outermost else spaced

    text = text.sub(_LINE_END, line_end).sub(rf"[^\S{BREAK}]+|[\x1c-\x1d\x1f]+", lambda _: " ")
    for line in _split(text):
        line = line.part(0, credit_start(line.text)).sub(_TOUCHING, apart)
        yield from _split(line.sub(EMOJI, emoji))


def _split(text: Traced) -> Iterator[Traced]:
    for match in regex.finditer(f"[^{BREAK}]+", text.text):
        if (block := text.part(*match.span()).stripped()).text:
            yield block


def _needs_more(before: str, lang: str) -> bool:
    last = regex.search(r"(?r)(\pL+) ?$", before[-40:])
    return bool(last) and is_function_word(last[1], lang) and last[1].lower() not in _PRONOUNS


def sentences(block: Traced, lang: str) -> Iterator[Traced]:
    if dateline := _DATELINE.match(block.text):
        yield from (block.part(*span) for span in dateline.spans("part"))
        block = block.part(dateline.end(), len(block.text))
    start = end = 0
    for sentence in filter(None, map(str.strip, sentencex.segment(lang, block.text))):
        if (at := block.text.find(sentence, end)) < 0:
            break
        end = at + len(sentence)
        if not _NO_END.match(block.text, pos=end):
            yield block.part(start, end).stripped()
            start = end
    if (rest := block.part(start, len(block.text)).stripped()).text:
        yield rest


def without_decoration(text: Traced, caption: str, lang: str) -> Traced:
    """Strips emoji, hashtags and addresses off both ends, unless they serve as words."""

    def is_tag(at: int) -> bool:
        return text.text[at] == ATOM and bool(_HANDLE.match(caption, text.origins[at][0]))

    while text.text:
        if match := regex.match(rf"(?:{EMOJI}|{_SYMBOL}(?= ))\s*", text.text):
            text = text.part(match.end(), len(text.text))
        elif is_tag(0) and text.text[1:2] == " " and not _SUBJECTS_VERB.match(text.text, 2):
            text = text.part(2, len(text.text))
        elif match := regex.match(rf"(?r)\s*{EMOJI}|\s+{_SYMBOL}+", text.text):
            text = text.part(0, match.start())
        elif is_tag(-1) and text.text[-2:-1] == " " and not _needs_more(text.text[:-1], lang):
            text = text.part(0, -2)
        else:
            break
    return text
