"""One row of a review: how it follows a changed input, and how the page and a download show it."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from fairseq_mmt.translator.batches.rows import Outcome
from fairseq_mmt.translator.serving.review.identity import Identity, matches
from fairseq_mmt.translator.serving.review.reading import Caption
from fairseq_mmt.translator.serving.review.store import Edit, StoredRow
from fairseq_mmt.translator.serving.views import View

OTHER_PICTURE = "the picture has changed since this was reviewed"
OTHER_CELLS = "the row's other cells have changed since this was reviewed"


class ShownRow(NamedTuple):
    caption: Caption
    stored: StoredRow
    made: View  # empty until the translator has done the row as it now is

    def view(self) -> dict[str, Any]:
        """The senses would be most of its size, and are fetched when they are asked for."""
        caption, made = self.caption, dict(self.made)
        if words := made.get("ambiguous"):
            made["ambiguous"] = [{key: each[key] for key in ("word", "chosen")} for each in words]
        return edit_view(self.stored) | {
            "place": caption.place,
            "caption": caption.text,
            "picture": caption.picture_stamp,
            "made": made,
        }

    def outcome(self) -> Outcome:
        edit, made = self.stored.edit, self.made
        if edit.text is None and "text" not in made:
            return Outcome({}, made.get("error", "this was not translated yet."))
        if edit.text is not None and not edit.text.strip():
            return Outcome({}, "the translation was emptied in the review.")
        notes = [] if edit.is_accepted else [*filter(None, [edit.doubt]), *made.get("notes", ())]
        # Not marked as a correction, which a spreadsheet would get even if it is a formula.
        return Outcome({"translation": edit.text or made["text"], "notes": notes})


def edit_view(row: StoredRow) -> dict[str, Any]:
    edit = row.edit.model_dump(include={"text", "is_accepted", "revision", "doubt"})
    return {"id": row.id, "caption": row.caption, "picture_name": row.picture_name, **edit}


def followed(stored: Sequence[StoredRow], captions: Sequence[Caption]) -> list[StoredRow]:
    """For each caption, the row that it was before, or a new one."""
    earlier = [Identity(row.source, row.cells, row.whole) for row in stored]
    found, rows = matches(earlier, [caption.identity for caption in captions]), []
    for at, caption in enumerate(captions):
        own: dict[str, Any] = caption.identity._asdict()
        own |= {"caption": caption.text, "picture_name": caption.picture_name}
        if (match := found.get(at)) is None:
            rows.append(StoredRow(id=secrets.token_hex(8), **own))
        else:
            row = stored[match.earlier]
            own["edit"] = _checked(row.edit, caption, match.is_sure)
            rows.append(row.model_copy(update=own))
    return rows


def _checked(edit: Edit, caption: Caption, is_sure: bool) -> Edit:
    """The text stays in any case. What was accepted was the row as it looked then."""
    if edit.text is None:
        return edit
    doubt = "" if is_sure else OTHER_CELLS
    # A picture that is missing, as on a disk that is not mounted, may come back as it was.
    if caption.picture_stamp not in ("", edit.picture_stamp):
        seen = {"picture_stamp": caption.picture_stamp, "picture_hash": caption.picture_hash()}
        doubt = doubt if seen["picture_hash"] == edit.picture_hash else OTHER_PICTURE
        edit = edit.model_copy(update=seen)
    if not doubt:
        return edit
    return edit.model_copy(
        update={"doubt": doubt, "is_accepted": False, "revision": edit.revision + 1, "author": ""}
    )
