"""Opens a job's input, and chooses the form of its output."""

from pathlib import Path

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.embedding import Embedding
from fairseq_mmt.captions.formats.folders import Folder
from fairseq_mmt.captions.formats.json_documents import JSON_LINES
from fairseq_mmt.captions.formats.listings import JsonListing, TableListing
from fairseq_mmt.captions.formats.opening import TABLES, WORKBOOKS, open_captions
from fairseq_mmt.captions.formats.reading import Captions
from fairseq_mmt.captions.formats.records import Tell, TextWriter, Writer
from fairseq_mmt.captions.jobs.rows import Form
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.user_files import suffix_of

_OWN_SUFFIXES = {"workbook": WORKBOOKS, "parquet": (".parquet",)}
_SUFFIXES = (*TABLES, *JSON_LINES, *WORKBOOKS, ".parquet", ".json", ".txt")


def open_form(path: Path | None, columns: Columns, whole: bool = False, tell: Tell = warn) -> Form:
    """Opens an input as ``open_captions`` does, and looks through all its records."""
    return Form(Captions(open_captions(path, columns, whole, tell), columns.beside(path), tell))


def writer_for(form: Form, output: Path | None, language: str, embed: str | None = None) -> Writer:
    """The input's own format, or a listing if that cannot be printed or the name asks for one."""
    file, suffix = form.file, suffix_of(output) if output else ""
    if embed:
        if not isinstance(file, Folder) or not output or suffix in _SUFFIXES:
            raise InputError("--embed needs a folder as --input, and a new folder as --output.")
        return Embedding(file, embed == "sidecar", language)
    if not isinstance(file, TextWriter) and (not output or suffix in JSON_LINES):
        return JsonListing()
    if isinstance(file, Folder) and suffix in TABLES:
        return TableListing("," if suffix == ".csv" else "\t", form.captions.columns)
    fitting = _OWN_SUFFIXES.get(file.kind, ())
    is_text = isinstance(file, TextWriter) and suffix not in (*WORKBOOKS, ".parquet")
    if suffix in _SUFFIXES and suffix not in fitting and not is_text:
        wanted = "a folder, or a .csv file" if isinstance(file, Folder) else f"it like {form.name}"
        raise InputError(
            f"the output has the form of the input, so it cannot be a {suffix} file. Name {wanted}."
        )
    return file
