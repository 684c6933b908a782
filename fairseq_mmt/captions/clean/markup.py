"""Finds a caption's HTML, BBCode and Markdown, and the other parts of it that are not language."""

import html
from itertools import pairwise
from typing import NamedTuple

import regex
from markdown_it.common.html_blocks import block_names

from fairseq_mmt.captions.clean.html_tags import HIDDEN_ELEMENTS, TAG, read_tag
from fairseq_mmt.captions.clean.kept import ATOM, BREAK, EMOJI, KEPT, URL
from fairseq_mmt.captions.clean.templates import InnerText, attribute_values, masked
from fairseq_mmt.captions.traced import Range, Traced
from fairseq_mmt.captions.words import is_function_word

ENTITY = regex.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_BLOCKS = frozenset({*block_names, "br", "img", "pre", "quote", "list", "gallery", "*"})
_RAISED = "⁰¹²³⁴-⁹⁽⁾ᵃᵇᶜᵈᵉᶠ"
_PARTS = {
    "hidden": rf"(?is:<!--.*?-->|<(?P<box>{'|'.join(HIDDEN_ELEMENTS)})\b.*?</(?P=box)>)"
    r"|(?s:```.*?```)|(?is:\[(?P<embed>code|img|embed|video)\b[^\[\]]*\].*?\[/(?P=embed)\])"
    r"|^FILE(?: PHOTO)? ?[-–—:] ",  # the agencies' mark of an old picture
    # Where a model's prompt shows its picture, as LLaVA's <image> does.
    "slot": r"(?i:</?\|?(?:image|video|audio)(?:[ _]?\d{1,3}|here|_pad)?\|?>)",
    "footnote": rf"(?<=\pL{{3}}[.,;:!?]?)(?:[{_RAISED}]++|<sup>\d{{1,3}}</sup>)(?!\w)",
    "emoji": rf"(?<=\pL{{2}}) ?(?:{EMOJI})++(?=,? (?:\p{{Ll}}|I\b))",  # inside a sentence
    "code": r"(?is:<(?P<inline>code|kbd|samp|var|su[bp])\b[^<>]*>.*?</(?P=inline)>)|`[^`\n]+`"
    # A link that shows a handle or its own address, which may be split by more tags.
    r"|<a\s[^<>]*>(?:<[^<>]+>)*+(?:[#@]|https?://|www\.)(?:[^\s<]|<(?!/a>)[^<>]*>)++</a>",
    "tag": rf"{TAG}|</?\d\d?/?>|<\pL[^<>]*?{ATOM}[^<>]*>"
    # BBCode and shortcodes. "[sic]" is none, since it has no attribute and is not closed.
    r"|\[(?:/[\w-]+|\*|[\w-]+(?: [\w-]+)?=[^\[\]]+)\]"
    r"|\[(?P<name>[\w-]+)\](?=(?is:.*?\[/(?P=name)\]))",
    "bullet": r"(?m:^[ \t]*(?:[-*+•>]|\d{1,2}[.)]|#{1,6})[ \t]+)|[ \t][|•·][ \t]",
    "link": r"!?\[(?=[^\[\]\n]+\]\([^\n]+?\))",
    "target": r"""\]\((?:[^\s()]|\([^\s()]*\))+(?: "(?P<title>[^"\n]*)")?\)""",
    "address": URL,
    "emphasis": r"\*{1,3}|~~|(?<![\pL\d_])_{1,3}(?!_)|(?<!_)_{1,3}(?![\pL\d_])",
    "kept": KEPT,
    "entity": ENTITY.pattern,
}
_MARKUP = regex.compile("|".join(f"(?P<{name}>{part})" for name, part in _PARTS.items()))


class Pair(NamedTuple):
    """Two tags round some words, by their places in the caption."""

    opening: Range
    closing: Range


class Scanned(NamedTuple):
    text: Traced  # with no pairs, and with ``ATOM`` and ``BREAK`` for the rest
    pairs: list[Pair]
    is_html: bool
    inner: list[InnerText]


def scan(caption: str, part: InnerText, lang: str, reads_emoji: bool) -> Scanned:
    """Takes the markup out of one ``part`` of the caption, which may be all of it."""
    edits: dict[Range, str] = {}
    pairs: list[Pair] = []
    opened: list[tuple[str, Range]] = []
    is_html = bool(part.quote)
    caption, inner = masked(caption.replace(BREAK, "\n"), part)
    for match in _MARKUP.finditer(caption, *part.extent):
        kind, span = next(name for name in _PARTS if match[name] is not None), match.span()
        is_html |= kind == "entity" or (kind in ("tag", "code") and match[0][0] == "<")
        name, opens, closes = _role(kind, match)
        if kind != "kept":  # a message inside a comment or an address is no text
            inner = [text for text in inner if not span[0] < text.holder[0] < span[1]]
            inner += attribute_values(match) if kind == "tag" else ()
        if kind == "target" and match["title"]:
            inner.append(InnerText(span, match.span("title"), '"'))
        if kind == "entity":
            if (character := html.unescape(match[0])) != match[0]:
                is_hidden = character in "<>" or regex.match(r"[\p{Cc}\p{Co}]", character)
                edits[span] = " " if character.isspace() else ATOM if is_hidden else character
        elif kind in ("footnote", "emoji"):  # it follows its word, as a closing tag would
            word = regex.match(r"(?r)\pL+[.,;:!?]?", caption, endpos=span[0])
            if kind == "footnote" or (not reads_emoji and _adorns(word[0], match, lang)):
                pairs.append(Pair((word.start(), word.start()), span))
                edits[span] = ""
        elif kind in ("hidden", "slot", "bullet") or (kind == "tag" and name in _BLOCKS):
            edits[span] = BREAK
        elif closes and (at := _last(opened, name)) is not None:
            pairs.append(Pair(opened[at][1], span))
            edits[span] = edits[opened[at][1]] = ""
            del opened[at:]  # those never closed inside it stay as they are
        else:
            opened += [(name, span)] * opens
            if kind not in ("emphasis", "link"):
                edits[span] = ATOM
    for pair in pairs:
        if not caption[pair.opening[1] : pair.closing[0]].strip() or _parts_digits(pair, caption):
            edits[pair.opening] = edits[pair.closing] = ATOM
    for first, second in pairwise(sorted(edits)):
        # As in <span>Blue</span><span>Size M</span>.
        if first[1] == second[0] and not edits[first] and not edits[second]:
            is_seam = caption.startswith("</", first[0]) and not caption.startswith("</", second[0])
            edits[first] = BREAK if is_seam and caption[second[0]] == "<" else ""
    pairs = sorted(pair for pair in pairs if edits[pair.closing] != ATOM)
    start, end = part.extent
    changes = ((first - start, last - start, edits[first, last]) for first, last in sorted(edits))
    return Scanned(Traced.of(caption[start:end], start).edited(changes), pairs, is_html, inner)


def _adorns(word: str, emoji: regex.Match, lang: str) -> bool:
    """Whether an emoji only decorates ``word``. It may instead be a noun, or a full stop."""
    following = regex.match(r",? (\w+)", emoji.string, pos=emoji.end())[1]
    goes_on = not emoji.string.islower() or is_function_word(following, lang)
    return goes_on and not is_function_word(word, lang)


def _parts_digits(pair: Pair, caption: str) -> bool:
    """Whether the tags keep two numbers apart: without them, "$40<a>1</a>" would be $401."""
    further = (r"(?:<\w[^<>]*>)*+\d", r"(?:</\w+>)*+\d")
    return any(
        caption[start - 1 : start].isdecimal() and regex.match(following, caption, pos=end)
        for (start, end), following in zip(pair, further, strict=True)
        if start < end
    )


def _role(kind: str, match: regex.Match) -> tuple[str, bool, bool]:
    """A mark's name, which its partner shares, and whether it can open and close a pair."""
    text, (start, end) = match[0], match.span()
    before, after = match.string[start - 1 : start], match.string[end : end + 1]
    if kind == "tag":
        return read_tag(text)
    if kind == "emphasis":
        opens = bool(after.strip()) and not before.isalnum()
        return text, opens, bool(before.strip()) and not after.isalnum()
    if kind == "kept":  # placeholders that touch words stand for tags: "a {0}red{1} hat"
        opens = bool(regex.match(r"\pL{3}", match.string, pos=end)) and not before.isalnum()
        closes = regex.match(r"(?r)\pL[.,;:!?]?", match.string, endpos=start)
        return "{", opens, bool(closes) and not after.isalnum()
    return "[", kind == "link", kind == "target"


def _last(opened: list[tuple[str, Range]], name: str) -> int | None:
    return next((at for at in reversed(range(len(opened))) if opened[at][0] == name), None)
