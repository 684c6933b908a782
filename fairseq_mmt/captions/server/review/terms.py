"""The glossary that grows from corrections. The user's own file is read, and never changed."""

import threading
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from fairseq_mmt.captions.glossary import Glossary, glossary_key, is_kept, mentions, read_glossary
from fairseq_mmt.captions.server.model import ServedModel
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.records import StoredRecord
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.common.spreadsheets import table_line, text_cell


class Entry(BaseModel):
    source: str
    target: str
    is_binding: bool = True  # or else only the picture can bring it in

    @property
    def subject(self) -> tuple[str, bool]:
        """The word that this is about, and whether it is a name: "Apple" is not "apple"."""
        is_name = self.is_binding and is_kept(self.source, self.target)
        return self.source if is_name else glossary_key(self.source), is_name


class _Entries(StoredRecord):
    VERSION = 1
    FIX = "Delete it, and add the terms again."

    entries: list[Entry]


class Terms:
    def __init__(self, folder: Path, model: ServedModel) -> None:
        self._record, self._table = folder / "terms.json", folder / "glossary.csv"
        self._langs, self._lock = (model.source_lang, model.target_lang), threading.Lock()
        self._from_user = read_glossary(model.glossary, *self._langs) if model.glossary else {}
        has_entries = model.is_ready and self._record.exists()
        self.entries = _Entries.read(self._record).entries if has_entries else []
        self._all = self._merged(self.entries)

    @property
    def path(self) -> Path | None:
        """The table of all terms, as ``--glossary`` takes it. None if there are none."""
        return self._table if self._all else None

    def used_in(self, caption: str) -> list[str]:
        return [repr(mention.entry) for mention in mentions(self._all, caption)]

    def add(self, entry: Entry) -> None:
        """Adds a term. A binding one replaces the word's others, and optional ones add up."""
        source, target = (" ".join(text.split()) for text in (entry.source, entry.target))
        if any(text_cell(text) != text or not text.isprintable() for text in (source, target)):
            raise InputError("a term cannot start with =, +, - or @. Give only its words.")
        new = Entry(source=source, target=target, is_binding=entry.is_binding)
        with self._lock:
            others = [
                old
                for old in self.entries
                if old.subject != new.subject
                or not (old.is_binding or new.is_binding or old.target == target)
            ]
            self._save([*others, new])

    def remove(self, entry: Entry) -> None:
        with self._lock:
            self._save([old for old in self.entries if old != entry])

    def _save(self, entries: list[Entry]) -> None:
        merged = self._merged(entries)
        _Entries(entries=entries).write(self._record)
        self.entries, self._all = entries, merged

    def _merged(self, entries: list[Entry]) -> Glossary:
        """Writes the user's terms and ``entries`` as one table, if it reads back as a glossary."""
        rows = [
            *_rows(self._from_user, replaced={entry.subject for entry in entries}),
            *([new.source, new.target, "", "" if new.is_binding else "add"] for new in entries),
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


def _rows(glossary: Glossary, replaced: Container[tuple[str, bool]]) -> Iterator[list[str]]:
    for key, entry in glossary.items():
        for term in entry.terms if (key, False) not in replaced else ():
            marks = f"{term.gender or ''} {'pl' * term.is_plural}".strip()
            yield [key, term.text, marks, "" if entry.is_binding else "add"]
        yield from ([name, name, "", ""] for name in entry.kept if (name, True) not in replaced)


def _table(rows: Iterable[list[str]]) -> str:
    lines = (table_line(row, ",") for row in (["source", "target", "marks", "mode"], *rows))
    return "".join(f"{line}\n" for line in lines)
