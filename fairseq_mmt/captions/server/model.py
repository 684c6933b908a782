"""What the server needs to know of the model that it serves."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fairseq_mmt.captions.translator import Translator


class ServedModel(NamedTuple):
    source_lang: str
    target_lang: str
    load: "Callable[[Path | None], Translator]"  # with this glossary
    is_ready: bool = True  # unlike an exported one, it reads markup and takes a glossary
    settings: object = None  # all besides a row and the glossary that decides a translation
    glossary: Path | None = None  # the user's own
    batch_size: int = 4
    is_remote: bool = False  # it asks another server, so turns can run side by side
