"""What a person made of a row, and when that must be looked at again."""

from typing_extensions import Self

from fairseq_mmt.captions.corrections.identity import short_hash
from fairseq_mmt.common.records import Record
from fairseq_mmt.common.spreadsheets import text_cell

OTHER_PICTURE = "the picture has changed since this was reviewed"
OTHER_CELLS = "the row's other cells have changed since this was reviewed"
KEPT = "The earlier translation is kept."  # after the error of a row that was finished once


class Edit(Record):
    text: str | None = None  # None leaves it to the translator
    is_edited: bool = False  # the words are the person's. If not, they only accepted them
    is_accepted: bool = False
    is_of_unknown_origin: bool = False  # it was in a file, and may be the translator's
    doubt: str = ""  # why it must be looked at again
    picture_hash: str = ""  # of the picture that the person saw
    # These three are the review page's.
    picture_stamp: str = ""  # by which the picture is known without reading it
    revision: int = 0
    author: str = ""  # the tab that wrote it

    def doubted(self, doubt: str) -> Self:
        """The text stays. What was accepted was the row as it looked then."""
        changes = {"doubt": doubt, "is_accepted": False, "author": ""}
        return self.model_copy(update={**changes, "revision": self.revision + 1})

    def beside_picture(self, picture_hash: str) -> Self:
        """With a doubt, if that is another picture. A missing one may come back as it was."""
        if picture_hash in ("", self.picture_hash):
            return self
        return self.doubted(OTHER_PICTURE).model_copy(update={"picture_hash": picture_hash})

    def beside_translation(self, translation: str) -> Self:
        """A text of unknown origin is a correction only if the translator writes another."""
        if not self.is_of_unknown_origin:
            return self
        changes: dict[str, object] = {"text": None, "doubt": ""}
        if not is_same_text(self.text or "", translation):
            doubt = (
                "kept from the earlier output, where it may have been corrected. The new "
                f"translation is: {translation}"
            )
            changes = {"is_edited": True, "doubt": doubt}
        return self.model_copy(update={**changes, "is_of_unknown_origin": False})


def is_same_text(one: str, other: str) -> bool:
    return text_hash(one) == text_hash(other)


def text_hash(text: str) -> str:
    """The same for a text that a spreadsheet's cell has behind an apostrophe."""
    return short_hash(text_cell(text.strip()))
