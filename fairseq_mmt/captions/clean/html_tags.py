"""Reads HTML tags by CommonMark's grammar, for the cleaner and for the server."""

from collections.abc import Iterator

import regex
from markdown_it.common.html_re import HTML_TAG_RE, close_tag, open_tag

TAG = f"{open_tag}|{close_tag}"
# The elements whose content is no language. The cleaner takes <code> for a word of its sentence.
HIDDEN_ELEMENTS = ("script", "style", "pre", "svg")
# Comments and declarations too. With ``re``, a text of many "<!--" would take quadratic time.
_MARKUP = regex.compile(HTML_TAG_RE.pattern.removeprefix("^"))
_NAME = regex.compile(r"./?([\w*-]*)")
_VOID = ("area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr")
_OPTED_OUT = regex.compile(r"""(?i)\stranslate\s*=\s*["']?no\b|\sclass\s*=[^=]*\bnotranslate\b""")


def read_tag(tag: str) -> tuple[str, bool, bool]:
    """An HTML or BBCode tag's name in lower case, whether it opens, and whether it closes."""
    closes = tag[1] == "/"
    return _NAME.match(tag)[1].lower(), not closes and not tag.endswith("/>"), closes


def html_parts(text: str) -> Iterator[tuple[str, str]]:
    """Cuts HTML into (kind, part): "text", "markup", or a whole element that has "opted out"."""
    done, depth, inside, kind = 0, 0, "", ""
    for tag in _MARKUP.finditer(text):
        name, opens, closes = read_tag(tag[0])
        opens &= name not in _VOID
        if depth:
            depth += (opens - closes) * (name == inside)
        else:
            yield "text", text[done : tag.start()]
            done, inside = tag.start(), name
            kind = "opted out" if opens and _OPTED_OUT.search(tag[0]) else "markup"
            depth = int(opens and (kind == "opted out" or name in (*HIDDEN_ELEMENTS, "code")))
        if not depth:
            yield kind, text[done : tag.end()]
            done = tag.end()
    yield kind if depth else "text", text[done:]
