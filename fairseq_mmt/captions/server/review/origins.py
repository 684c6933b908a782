"""Tells whether the translations in an opened output are a person's or the translator's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fairseq_mmt.captions.corrections.edits import Edit, text_hash
from fairseq_mmt.captions.corrections.identity import Identity
from fairseq_mmt.captions.corrections.written import Written
from fairseq_mmt.captions.server.review.store import STORE, Store
from fairseq_mmt.common.errors import InputError

# As in captions.de.csv, and in "captions.de (1).csv" from a browser.
_LANGUAGE_IN_NAME = re.compile(r"\.([a-z]{2})(?:[-_]\w{2,4})?(?: ?\(\d{1,3}\))?\.\w{3,7}(?:\.gz)?$")


class Origins:
    """Consults the record of the job that wrote ``path``, and the reviews in ``workspace``."""

    def __init__(self, path: Path, workspace: Path) -> None:
        self._path, self._workspace = path, workspace

    @cached_property
    def _written(self) -> Written | None:
        with suppress(InputError, OSError):
            return Written.read(Written.path_for(self._path))
        return None

    def may_be_in(self, language: str) -> bool:
        """False for an output in another language, whose translations are just cells."""
        if self._written:
            return self._written.language == language
        named = _LANGUAGE_IN_NAME.search(self._path.name)
        return not named or named[1] == language[:2]

    def edit_for(self, identity: Identity, text: str) -> Edit:
        """The edit behind a text in the file. It holds no text if the translator wrote that."""
        for key in (identity.whole, identity.source):
            if edit := self._known.get((key, text_hash(text))):
                return edit
        if self._written and self._written.caption_keys is not None:  # which has every row's text
            return Edit(text=text, is_edited=True)
        return Edit(text=text, is_of_unknown_origin=True)

    @cached_property
    def _known(self) -> dict[tuple[str, str], Edit]:
        # Where twins have one text, the person's counts.
        texts = sorted(self._texts(), key=lambda known: known[2].text is not None)
        return {
            (key, hashed): edit
            for identity, hashed, edit in texts
            for key in (identity.whole, identity.source)
        }

    def _texts(self) -> Iterator[tuple[Identity, str, Edit]]:
        translators = Edit()
        for written in self._written.rows if self._written else ():
            yield written.identity, text_hash(written.text), written.edit or translators
        for path in sorted(self._workspace.glob(f"*/{STORE}")):
            with suppress(InputError):  # opening that review says what is wrong with it
                for row in Store(path).rows():
                    for hashed, is_translators in row.downloaded.items():
                        if is_translators:
                            yield row.identity, hashed, translators
                    if row.edit.text and not row.edit.is_of_unknown_origin:
                        yield row.identity, text_hash(row.edit.text), row.edit
