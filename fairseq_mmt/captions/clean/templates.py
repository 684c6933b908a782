"""A template language's parts of a caption, and the texts for readers that stand inside markup."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from fairseq_mmt.captions.clean.kept import ATOM, BREAK
from fairseq_mmt.captions.traced import Range

# ICU MessageFormat's grammar. An apostrophe before a brace quotes it.
_MESSAGE = (
    r"\{\s*\w+\s*,\s*(?P<type>plural|select(?:ordinal)?)\s*,(?:(?P<selector>[^{}]++)\{"
    r"(?P<branch>(?:'[{}][^']*'|[^{}]|(?P<nested>\{(?:[^{}]|(?&nested))*+\}))*+)\})++\s*\}"
)
_EXPRESSION = r"\{\{[^{}\n]*\}\}|\{%[^{}\n]*%\}|\$\{[^{}\n]*\}|<\?[^<>\n]*\?>|<%[^<>\n]*%>"
_WINDOWS_PATH = r"(?:\b[A-Z]:|(?<!\S)\\)\\[^\s<>]*\w"
_MASKED = regex.compile(rf"{_MESSAGE}|{_EXPRESSION}|{_WINDOWS_PATH}|(?P<escape>\\[nrt])")
_ATTRIBUTE = regex.compile(
    r"""(?i)\s(?P<name>[\w:-]+)\s*=\s*(?P<quote>["'])(?P<value>(?s:.*?))(?P=quote)"""
)
_READ_ATTRIBUTES = ("alt", "title", "aria-label", "placeholder", "caption")


class InnerText(NamedTuple):
    """An attribute's value or a branch of an ICU message, which is translated on its own."""

    holder: Range  # the tag or the message
    extent: Range
    quote: str = ""  # round an attribute's value
    plural_form: str = ""  # such as "one", in a branch where # is the number


def masked(caption: str, part: InnerText) -> tuple[str, list[InnerText]]:
    """The caption with ``ATOM`` for each character of the part's expressions, and their branches.

    So a quotation mark or space inside an expression ends no attribute and no address.
    """
    branches: list[InnerText] = []

    def mask(match: regex.Match) -> str:
        for selector, extent in zip(match.captures("selector"), match.spans("branch"), strict=True):
            form = part.plural_form if match["type"] == "select" else selector.split()[-1:]
            branches.append(InnerText(match.span(), extent, part.quote, "".join(form)))
        return (BREAK if match["escape"] else ATOM) * len(match[0])

    text = _MASKED.sub(mask, caption, pos=part.extent[0], endpos=part.extent[1])
    return text.replace("#", ATOM) if part.plural_form else text, branches


def attribute_values(tag: regex.Match) -> Iterator[InnerText]:
    """The values that are shown or read aloud, such as alt, of an HTML tag or a shortcode."""
    for match in _ATTRIBUTE.finditer(tag.string, *tag.span()):
        if match["name"].lower() in _READ_ATTRIBUTES:
            yield InnerText(tag.span(), match.span("value"), match["quote"])
