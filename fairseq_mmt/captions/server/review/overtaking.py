"""Keeps a tab's earlier edit of a row from overwriting its later one."""

import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from starlette.exceptions import HTTPException

from fairseq_mmt.captions.server.review.review import Change, Review
from fairseq_mmt.captions.server.views import View


class NumberedChange(Change):
    sequence: int = 0  # rises with each change of one author. 0 is never overtaken


class EditOrder:
    """A closing tab sends its last edit at once, and another tab may send that again."""

    def __init__(self) -> None:
        self._latest: dict[tuple[Path, str, str], int] = {}
        self._locks = defaultdict[Path, threading.Lock](threading.Lock)

    def edit(self, review: Review, row: str, change: NumberedChange) -> tuple[bool, View]:
        """As ``Review.edit``. A change that was overtaken counts as stored."""
        key = review.folder, row, change.author
        with self._locks[review.folder]:
            if 0 < change.sequence <= self._latest.get(key, 0):
                with suppress(HTTPException):  # if the row has left the input
                    return True, review.row(row).view()
                return True, {}
            is_stored, view = review.edit(row, change)
            if is_stored:
                self._latest[key] = change.sequence
            return is_stored, view
