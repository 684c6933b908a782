"""The glossary that grows from corrections. The user's own file is read, and never changed."""

import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import replacing
from fairseq_mmt.support.records import StoredRecord
from fairseq_mmt.support.spreadsheets import table_line, text_cell
from fairseq_mmt.translator.ready.glossary import Glossary, glossary_key, mentions, read_glossary
from fairseq_mmt.translator.serving.model import ServedModel


class Entry(BaseModel):
    source: str
    target: str
    is_binding: bool = True  # or else only the picture can bring it in


class _Entries(StoredRecord):
    VERSION = 1
    FIX = "Delete it, and add the terms again."

    entries: list[Entry]


class Terms:
    def __init__(self, folder: Path, model: ServedModel) -> None:
        self._record, self._table = folder / "terms.json", folder / "glossary.csv"
        self._langs, self._lock = (model.source_lang, model.target_lang), threading.Lock()
        self._own = read_glossary(model.glossary, *self._langs) if model.glossary else {}
        has_entries = model.is_ready and self._record.exists()
        self.entries = _Entries.read(self._record).entries if has_entries else []
        self._all = self._merged(self.entries)

    @property
    def path(self) -> Path | None:
        """Of a table with all terms, as ``--glossary`` takes it."""
        return self._table if self._all else None

    def used_in(self, caption: str) -> list[str]:
        return [repr(mention.entry) for mention in mentions(self._all, caption)]

    def add(self, entry: Entry) -> None:
        """A binding term replaces the word's others. Those that the picture picks among add up."""
        source, target = (" ".join(text.split()) for text in (entry.source, entry.target))
        if any(text_cell(text) != text or not text.isprintable() for text in (source, target)):
            raise InputError("a term cannot start with =, +, - or @. Give only its words.")
        key = glossary_key(source)
        with self._lock:
            others = [
                each
                for each in self.entries
                if glossary_key(each.source) != key
                or not (each.is_binding or entry.is_binding or each.target == target)
            ]
            self._save([*others, Entry(source=source, target=target, is_binding=entry.is_binding)])

    def remove(self, entry: Entry) -> None:
        with self._lock:
            self._save([each for each in self.entries if each != entry])

    def _save(self, entries: list[Entry]) -> None:
        merged = self._merged(entries)
        _Entries(entries=entries).write(self._record)
        self.entries, self._all = entries, merged

    def _merged(self, entries: list[Entry]) -> Glossary:
        """Writes the table. The glossary's own reader judges it before it is put in place."""
        replaced = {glossary_key(each.source) for each in entries}
        rows = [
            *_rows({key: entry for key, entry in self._own.items() if key not in replaced}),
            *([each.source, each.target, "", "" if each.is_binding else "add"] for each in entries),
        ]
        if not rows:
            return {}
        with replacing(self._table) as partial:
            partial.write_text(_table(rows), "utf-8-sig")
            try:
                return read_glossary(partial, *self._langs)
            except InputError as error:
                reason = str(error).removeprefix(str(partial)).partition(": ")[2]
                raise InputError(reason) from None


def _rows(glossary: Glossary) -> Iterator[list[str]]:
    for key, entry in glossary.items():
        for term in entry.terms:
            if term.text in entry.kept:
                yield [term.text, term.text, "", ""]
            else:
                marks = f"{term.gender or ''} {'pl' * term.is_plural}".strip()
                yield [key, term.text, marks, "" if entry.is_binding else "add"]


def _table(rows: Iterable[list[str]]) -> str:
    lines = (table_line(row, ",") for row in (["source", "target", "marks", "mode"], *rows))
    return "".join(f"{line}\n" for line in lines)
