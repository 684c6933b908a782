"""A person's correction or approval of a row, and the doubts that reopen it."""

from typing_extensions import Self

from fairseq_mmt.captions.corrections.identity import short_hash
from fairseq_mmt.common.records import Record
from fairseq_mmt.common.spreadsheets import text_cell

OTHER_PICTURE = "the picture has changed since this was reviewed"
OTHER_CELLS = "the row's other cells have changed since this was reviewed"
_MAY_BE_CORRECTED = "kept from the earlier output, where it may have been corrected."
KEPT = "The earlier translation is kept."  # after the error of a row that was finished once


class Changeable(Record):
    def but(self, **changes: object) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)


class Edit(Changeable):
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
        """The same text, no longer accepted, with the reason to look at it again."""
        return self.but(doubt=doubt, is_accepted=False, author="", revision=self.revision + 1)

    def beside_picture(self, picture_hash: str) -> Self:
        """This edit, doubted if the picture has changed. A missing picture raises no doubt."""
        if picture_hash in ("", self.picture_hash):
            return self
        return self.doubted(OTHER_PICTURE).but(picture_hash=picture_hash)

    def beside_translation(self, translation: str) -> Self:
        """Settles a text of unknown origin: it is a correction if ``translation`` differs."""
        if not self.is_of_unknown_origin:
            return self
        if is_same_text(self.text or "", translation):
            return self.but(text=None, doubt="", is_of_unknown_origin=False)
        doubt = f"{_MAY_BE_CORRECTED} The new translation is: {translation}"
        return self.but(is_edited=True, doubt=doubt, is_of_unknown_origin=False)


def is_same_text(text: str, other: str) -> bool:
    return text_hash(text) == text_hash(other)


def text_hash(text: str) -> str:
    """A hash that ignores outer spaces, and the apostrophe that guards a spreadsheet's cell."""
    return short_hash(text_cell(text.strip()))
