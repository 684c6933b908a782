"""Which input a review is of, and how it is read."""

from pathlib import Path

from pydantic import BaseModel

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.records import StoredRecord


class Choices(BaseModel):
    """The flags of ``translate`` that say how to read. For uploads, paths are within them."""

    input: str | None = None
    images: str | None = None
    sheet: str | None = None
    text_column: list[str] | None = None
    image_column: str | None = None
    gender_column: str | None = None
    formality_column: str | None = None


class Description(StoredRecord):
    VERSION = 1
    FIX = "Delete it, and open the input again."

    name: str = "New review"
    is_uploaded: bool = True
    choices: Choices = Choices()
    content: str = ""  # a hash, by which an input that is not uploaded is known after a move

    def located(self, uploads: Path) -> tuple[Path, Columns]:
        flags = self.choices
        if flags.input is None:
            raise InputError("no captions are chosen yet. Choose their file or folder.")
        path = uploads / flags.input  # an absolute path stays as it is
        beside = path if path.is_dir() else path.parent
        folder = beside if flags.images is None else uploads / flags.images
        names = flags.text_column, flags.image_column
        wishes = flags.gender_column, flags.formality_column
        return path, Columns(*names, folder, *wishes, confined=self.is_uploaded, sheet=flags.sheet)
