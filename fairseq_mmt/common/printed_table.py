"""Tables as text, Markdown and LaTeX. A cell is always text, never markup."""

import re
from collections.abc import Sequence
from typing import NamedTuple

DAGGER = "†"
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
    DAGGER: r"$^\dagger$",
}
FORMATS = ("text", "markdown", "latex")
_BOLD = {"text": "*{}*", "markdown": "**{}**", "latex": r"\textbf{{{}}}"}


class Marked(str):
    """A cell in bold, or with a mark after it."""

    bold: bool
    mark: str

    def __new__(cls, text: str, bold: bool = False, mark: str = "") -> "Marked":
        cell = super().__new__(cls, text)
        cell.bold, cell.mark = bold, mark
        return cell


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    # Titles over the columns after the first, each with how many it spans.
    groups: Sequence[tuple[str, int]] = ()

    def render(self, form: str = "text") -> str:
        """The table in one of ``FORMATS``. LaTeX is a ``tabular`` that needs no package."""
        header, *rows = ([_cell(cell, form) for cell in row] for row in (self.header, *self.rows))
        notes = [_one_line(note) for note in self.notes]
        groups = [(_cell(title, form), count) for title, count in self.groups]
        if form == "markdown":
            for at, title in enumerate((t for t, count in groups for _ in range(count)), 1):
                header[at] = f"{title} {header[at]}"
            rule = ["---", *["---:"] * (len(header) - 1)]
            lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
            return "\n".join(lines + [f"\n{_markdown(note)}" for note in notes])
        if form == "latex":
            return "\n".join(_tabular(groups, header, rows) + [f"% {note}" for note in notes])
        if groups:
            above = [cell for title, count in groups for cell in [title, *[""] * (count - 1)]]
            header, rows = ["", *above], [header, *rows]
        return "\n".join([text_table(header, rows), *notes])


def _tabular(
    groups: Sequence[tuple[str, int]], header: Sequence[str], rows: Sequence[Sequence[str]]
) -> list[str]:
    spans = [["", *(rf"\multicolumn{{{count}}}{{|c}}{{{title}}}" for title, count in groups)]]
    above = [" & ".join(row) + r" \\" for row in (*(spans if groups else []), header)]
    columns = "".join(f"|{'r' * count}" for _, count in groups) or "r" * (len(header) - 1)
    body = (" & ".join(row) + r" \\" for row in rows)
    opening = rf"\begin{{tabular}}{{l{columns}}}"
    return [opening, r"\hline", *above, r"\hline", *body, r"\hline", r"\end{tabular}"]


def _cell(cell: str, form: str) -> str:
    text = {"markdown": _markdown, "latex": _latex}.get(form, str)(_one_line(cell))
    if not isinstance(cell, Marked):
        return text
    text = _BOLD[form].format(text) if cell.bold else text
    # In LaTeX the mark takes no room, so that the digits of a column stay in line.
    return text + (rf"\rlap{{{_latex(cell.mark)}}}" if form == "latex" and cell.mark else cell.mark)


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
