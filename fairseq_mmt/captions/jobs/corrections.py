"""Carries an earlier output's corrections, and translations of rows that now fail, to a new one."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from fairseq_mmt.captions.corrections.edits import KEPT, Edit
from fairseq_mmt.captions.corrections.identity import Identity
from fairseq_mmt.captions.corrections.matching import matches
from fairseq_mmt.captions.corrections.written import UNKNOWN_TEXT, WrittenRow
from fairseq_mmt.captions.formats.records import CaptionFile
from fairseq_mmt.captions.jobs.delivery import NOT_TRANSLATED, Delivery
from fairseq_mmt.captions.jobs.outputs import NOTHING, OutputRow, output_rows
from fairseq_mmt.captions.jobs.rows import Row
from fairseq_mmt.captions.requests import Outcome

_PICTURE_IS_GONE = (
    "the picture that it was translated with is not found. Name its folder with --images, or "
    "empty the translation to have one made without it."
)


class Corrections:
    """``earlier`` are the rows of the output that is to be replaced, with the user's edits."""

    def __init__(
        self,
        delivery: Delivery,
        earlier: Sequence[WrittenRow],
        set_aside: Sequence[tuple[Identity, Edit]],
        picture_hash: Callable[[object], str],
    ) -> None:
        self._delivery, self._form = delivery, delivery.form
        self._earlier, self._picture_hash = earlier, picture_hash
        self._had_pictures = any(row.identity.picture for row in earlier)
        # Both are by the input's line.
        self._edits: dict[int, Edit] = {}
        self._earlier_pictures: dict[int, str] = {}  # hashes, for a row whose picture is gone
        self.set_aside: list[tuple[Identity, Edit]] = []
        self.homeless = 0  # the earlier output's corrections that got no row
        self.dropped = 0  # finished translations of captions that now fail with another picture
        self._follow(set_aside)

    def _follow(self, set_aside: Sequence[tuple[Identity, Edit]]) -> None:
        corrected = [row.identity for row in self._earlier if row.edit]
        corrected += [identity for identity, _ in set_aside]
        keys = {key for identity in corrected for key in (identity.source, identity.caption) if key}
        if not keys:
            return
        # Rows with no correction take part too, or their twins' corrections might go to them.
        earlier = [
            (row.identity, _without_seen_doubt(row))
            for row in self._earlier
            if row.identity.source in keys or row.identity.caption in keys
        ]
        waiting = {}
        for row in self._rows():
            identity = self._form.identity(row.fields)
            if identity.source in keys or identity.caption in keys:
                waiting[row.line] = identity._replace(picture=self._picture_of(row))
        homeless = self._give_out(earlier, waiting)
        self.homeless = len(homeless)
        self.set_aside = homeless + self._give_out(set_aside, waiting)

    def _give_out(
        self, earlier: Sequence[tuple[Identity, Edit | None]], waiting: dict[int, Identity]
    ) -> list[tuple[Identity, Edit]]:
        """Assigns edits to rows, which leave ``waiting``. Returns the edits left over."""
        lines, now, left = list(waiting), list(waiting.values()), dict(enumerate(earlier))
        before = [identity for identity, _ in earlier]
        for at, match in matches(before, now, lambda at: now[at].picture).items():
            identity, edit = left.pop(match.earlier)
            # A row whose picture has only now come may be the one that an edit was set aside for.
            if edit or identity.picture or not now[at].picture:
                del waiting[lines[at]]
            if edit:
                edit = edit.but(picture_hash=edit.picture_hash or now[at].picture)
                self._edits[lines[at]] = edit.beside_picture(now[at].picture)
                self._earlier_pictures[lines[at]] = identity.picture
        return [(identity, edit) for identity, edit in left.values() if edit]

    def _rows(self) -> Iterator[Row]:
        """All rows, also blank ones, since the user may have given one a translation."""
        return (row for entry in self._form.entries() for row in entry.rows)

    def _picture_of(self, row: Row) -> str:
        return self._picture_hash(row.request.image) if row.request else ""

    def applied(self, row: Row, outcome: Outcome) -> Outcome:
        """The translator's outcome, or the correction or earlier translation that replaces it."""
        if (edit := self._edits.get(row.line)) is None:
            return self._with_finished(row, outcome)
        if outcome.error and edit.is_of_unknown_origin:
            return Outcome({"translation": edit.text or ""}, f"{outcome.error} {KEPT}")
        edit = self._edits[row.line] = edit.beside_translation(outcome.text)
        if edit.text is None:
            del self._edits[row.line]
            return outcome
        notes = [edit.doubt] if edit.doubt else []
        return Outcome({**outcome.details, "translation": edit.text, "notes": notes}, None, True)

    def _with_finished(self, row: Row, outcome: Outcome) -> Outcome:
        # A column is known by the pictures that it names, so without them no row fails.
        is_blind = self._had_pictures and not self._form.has_photographs
        if not self._earlier or not row.request or not (outcome.error or is_blind):
            return outcome
        identity, finished = self._form.identity(row.fields), self._finished
        same_row = finished.get(("whole", identity.whole))
        earlier = same_row or finished.get(("source", identity.source))
        pictures = {self._picture_of(row), earlier.identity.picture if earlier else ""} - {""}
        if not earlier or len(pictures) > 1:
            self.dropped += bool(outcome.error) and ("caption", identity.caption) in finished
            return outcome
        if not outcome.error and not earlier.identity.picture:
            return outcome
        self._earlier_pictures[row.line] = earlier.identity.picture
        return Outcome({"translation": earlier.text}, f"{outcome.error or _PICTURE_IS_GONE} {KEPT}")

    @cached_property
    def _finished(self) -> dict[tuple[str, str], WrittenRow]:
        """The earlier rows that the translator finished, by each part of their identity."""
        return {
            (part, getattr(row.identity, part)): row
            for row in self._earlier
            if row.text and not row.edit and not row.text.startswith((UNKNOWN_TEXT, NOT_TRANSLATED))
            for part in ("whole", "source", "caption")
        }

    def written_rows(self, output: CaptionFile) -> Iterator[WrittenRow]:
        """The rows of the new output as read back, since a format may respell a text."""
        present = output_rows(self._delivery, output)
        for row in self._rows():
            # Blank lines at the end are no rows.
            text, rest, remarks, *_ = next(present, OutputRow("", NOTHING, NOTHING, {}))
            picture = self._picture_of(row) or self._earlier_pictures.get(row.line, "")
            identity = self._form.identity(row.fields)._replace(picture=picture)
            yield WrittenRow(identity, rest, remarks, text or "", self._edits.get(row.line))


def _without_seen_doubt(row: WrittenRow) -> Edit | None:
    """The row's edit, less its doubt if the user deleted that note or it had no column."""
    return row.edit.but(doubt="") if row.edit and row.remarks == NOTHING else row.edit
