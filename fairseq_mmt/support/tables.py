"""Tables as text, Markdown and LaTeX. A cell is always text, never markup."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}
FORMATS = ("text", "markdown", "latex")


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def render(self, form: str = "text") -> str:
        header, *rows = ([_one_line(cell) for cell in row] for row in (self.header, *self.rows))
        notes = [_one_line(note) for note in self.notes]
        if form == "markdown":
            rule = ["---", *["---:"] * (len(header) - 1)]
            cells = [[*map(_markdown, header)], rule, *([*map(_markdown, row)] for row in rows)]
            lines = [f"| {' | '.join(row)} |" for row in cells]
            return "\n".join(lines + [f"\n{_markdown(note)}" for note in notes])
        if form == "latex":
            first, *others = (" & ".join(map(_latex, row)) + r" \\" for row in (header, *rows))
            opening = rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
            body = [opening, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}"]
            return "\n".join(body + [f"% {note}" for note in notes])
        return "\n".join([text_table(header, rows), *notes])


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is set to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = []
    for first, *others in (header, *rows):
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        lines.append("  ".join([first.ljust(widths[0]), *cells]).rstrip())
    return "\n".join(lines)


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
