"""One row of a review, as the page and a download show it."""

from typing import NamedTuple

from fairseq_mmt.captions.corrections.edits import KEPT
from fairseq_mmt.captions.requests import Outcome
from fairseq_mmt.captions.server.review.reading import Caption
from fairseq_mmt.captions.server.review.store import StoredRow
from fairseq_mmt.captions.server.views import View, reworded


class ShownRow(NamedTuple):
    caption: Caption
    stored: StoredRow
    made: View  # empty until the translator has done the row as it now is

    def view(self, has_files_dialog: bool) -> dict[str, object]:
        """The row for the page, less the senses, which are large and are fetched on request."""
        caption, made = self.caption, reworded(self.made, has_files_dialog)
        if words := made.get("ambiguous"):
            made["ambiguous"] = [{key: word[key] for key in ("word", "chosen")} for word in words]
        return edit_view(self.stored) | {
            "place": caption.place,
            "caption": caption.text,
            "picture": caption.picture_stamp,
            "made": made,
        }

    def outcome(self) -> Outcome:
        edit, made = self.stored.edit, self.made
        if (edit.text is None or edit.is_of_unknown_origin) and ("error" in made or not made):
            error = made.get("error", "this was not translated yet.")
            text = edit.text or made.get("text") or self.caption.translation
            return Outcome({"translation": text}, f"{error} {KEPT}") if text else Outcome({}, error)
        if edit.text is not None and not edit.text.strip():
            return Outcome({}, "the translation was emptied in the review.")
        notes = [] if edit.is_accepted else [*filter(None, [edit.doubt]), *made.get("notes", ())]
        # Not marked as a correction, which a spreadsheet would get even if it is a formula.
        return Outcome({"translation": edit.text or made["text"], "notes": notes})


def edit_view(row: StoredRow) -> dict[str, object]:
    edit = row.edit.model_dump(include={"text", "is_edited", "is_accepted", "revision", "doubt"})
    return {"id": row.id, "caption": row.caption, "picture_name": row.picture_name, **edit}
