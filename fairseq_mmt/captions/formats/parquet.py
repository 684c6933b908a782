"""Captions in Parquet, as Hugging Face stores data sets, with the pictures' bytes or names."""

import io
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import cast

import pyarrow as pa
import pyarrow.parquet as pq

from fairseq_mmt.captions.formats.columns import Columns, distinct
from fairseq_mmt.captions.formats.records import CaptionFile, CaptionRecord, Change
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.json_text import kept_names
from fairseq_mmt.common.user_files import UserFile

MAX_ROW_BYTES = 2**28
MAX_ROWS = 20_000_000
_BATCH_BYTES, _BATCH_ROWS = 2**24, 256
# A picture that many rows share is stored once, so the file's size does not show a batch's.
_BATCH_PICTURES = 4
_GROUP_BYTES, _GROUP_PARTS = 2**25, 256


class _Row(dict[str, object]):
    """A record's fields with their batch, from which the output is made with no second reading."""

    batch: pa.RecordBatch


class Parquet(CaptionFile):
    kind, has_header = "parquet", True

    def __init__(self, file: UserFile, columns: Columns) -> None:
        self.name, self._file, self._columns = file.name, file, columns
        with self._opened() as parquet:
            self._schema, about = parquet.schema_arrow, parquet.metadata
        columns.check_header(self._schema.names, self.name)
        self._keys = distinct(self._schema.names)
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        widest = max((rows.total_byte_size // max(rows.num_rows, 1) for rows in groups), default=0)
        if widest > MAX_ROW_BYTES or about.num_rows > MAX_ROWS:
            raise InputError(
                f"{self.name} has over 20 million rows, or over 256 MiB a row, which are the "
                "limits. Split it, or scale its pictures down."
            )
        self._has_bytes = any(
            column.physical_type == "BYTE_ARRAY" and column.logical_type.type == "NONE"
            for column in about.schema
        )
        most = _BATCH_PICTURES if self._has_bytes else _BATCH_ROWS
        self._batch_rows = max(1, min(most, _BATCH_BYTES // max(widest, 1)))
        codec = groups[0].column(0).compression if groups else "SNAPPY"
        self._codec = codec if codec in ("ZSTD", "GZIP", "BROTLI", "LZ4") else "SNAPPY"

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with self._file.open() as stream, _unwrapped(stream) as source:
            try:
                # Without a buffer's size, a whole group of rows is read at once.
                yield pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
            except (pa.ArrowException, OSError, ValueError) as error:
                reason = str(error).strip().partition("\n")[0]
                raise InputError(
                    f"{self.name} is not a whole Parquet file ({reason:.200}). Copy it again."
                ) from None

    def _rows(self) -> Iterator[_Row]:
        with self._opened() as parquet:
            for batch in parquet.iter_batches(self._batch_rows, use_threads=False):
                if self._has_bytes:  # a page of pictures may have taken hundreds of megabytes
                    pa.default_memory_pool().release_unused()
                for values in zip(*map(_values, batch.columns), strict=True):
                    row = _Row(zip(self._keys, values, strict=True))
                    row.batch = batch
                    yield row

    def reopened(self, path: Path) -> CaptionFile:
        return Parquet(UserFile(path), self._columns)

    def records(self) -> Iterator[CaptionRecord]:
        for number, row in enumerate(self._rows(), 1):
            yield CaptionRecord(number, f"row {number}", row)

    def _written_schema(self, added: list[str]) -> pa.Schema:
        names = kept_names(self._schema.names, added)
        fields = [field.with_name(name) for field, name in zip(self._schema, names, strict=True)]
        text, texts = pa.string(), pa.list_(pa.string())
        triples = (added[at : at + 3] for at in range(0, len(added), 3))  # as in ``Added``
        for key, new in zip(self._columns.caption_keys(self._keys), triples, strict=False):
            is_list = pa.types.is_nested(self._schema.field(self._keys.index(key)).type)
            fields += map(pa.field, new, (texts if is_list else text, text, texts))
        return pa.schema(fields, self._schema.metadata)

    def write(self, changes: Iterable[Change], added: list[str], path: Path) -> None:
        schema, pending, group = self._written_schema(added), iter(changes), []
        with (
            path.open("wb") as file,
            pq.ParquetWriter(file, schema, compression=self._codec) as out,
        ):
            for first in pending:
                batch = cast(_Row, first.record.fields).batch
                rows = [first, *islice(pending, batch.num_rows - 1)]
                arrays = [*self._input_arrays(batch, rows)]
                arrays += [_added_array(rows, field) for field in islice(schema, len(arrays), None)]
                group.append(pa.RecordBatch.from_arrays(arrays, schema=schema))
                if sum(part.nbytes for part in group) > _GROUP_BYTES or len(group) == _GROUP_PARTS:
                    out.write_table(pa.Table.from_batches(group))
                    group = []
            if group:
                out.write_table(pa.Table.from_batches(group))

    def _input_arrays(self, batch: pa.RecordBatch, changes: list[Change]) -> Iterator[pa.Array]:
        for key, array in zip(self._keys, batch.columns, strict=True):
            if any(key in change.replaced for change in changes):
                new = [replaced.get(key, record.fields[key]) for record, replaced, _ in changes]
                array = pa.array(new, array.type)
            yield array


def _unwrapped(stream: object) -> AbstractContextManager[object]:
    """A plain file as Arrow's own, since through Python's each page would be held once more."""
    return pa.OSFile(stream.name) if isinstance(stream, io.BufferedReader) else nullcontext(stream)


def _added_array(changes: list[Change], field: pa.Field) -> pa.Array:
    values = [change.added.get(field.name) for change in changes]
    if pa.types.is_list(field.type):  # a row with no list of captions has no list of translations
        values = [value if isinstance(value, list) else None for value in values]
    return pa.array(values, field.type)


def _values(column: pa.Array) -> list[object]:
    if pa.types.is_temporal(column.type):  # Python's own types hold no nanoseconds
        return column.cast(pa.string()).to_pylist()
    if pa.types.is_struct(column.type) and column.type.get_field_index("bytes") >= 0:
        return [image and (image["bytes"] or image.get("path")) for image in column.to_pylist()]
    return column.to_pylist()
