"""Typed records, checked where they are read, with pydantic's complaints put in plain words."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from typing_extensions import Self

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import parse_json, read_text, write_text
from fairseq_mmt.common.versions import check_version

# By the first word of pydantic's name for an error.
_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "list": "a list",
    "tuple": "a list",
    "dict": "keys with values",
    "model": "keys with values",
}


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)  # a command pays only for the records it uses

    @classmethod
    def checked(cls, value: object, name: str = "the file") -> Self:
        """The value as a record, or an ``InputError`` for its first fault, about ``name``."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            fault = error.errors()[0]
        kind, keys = fault["type"], fault["loc"]
        if kind == "missing":
            raise InputError(f'{_place(keys[:-1], name)} lacks the key "{keys[-1]}".')
        if kind == "value_error":
            reason = str(fault["ctx"]["error"])
        elif wanted := _WANTED.get(kind.partition("_")[0]):
            reason = f"must be {wanted}."
        else:
            reason = fault["msg"].replace("Input should", "must") + "."
        raise InputError(f"{_place(keys, name)} {reason}")


def _place(keys: Sequence[int | str], whole: str) -> str:
    """A place in nested data, like "seeds of entry 2 of runs"."""
    names = (f"entry {key + 1}" if isinstance(key, int) else key for key in reversed(keys))
    return " of ".join(names) or whole


class UsersRecord(Record):
    """A record that people write by hand, so an unknown key is refused as a typing mistake."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, value: object) -> object:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in value if isinstance(value, dict) else ():
            if key not in known and key not in cls.model_fields:
                raise ValueError(f'has the key "{key}". Its keys are {", ".join(known)}.')
        return value


class StoredRecord(Record):
    """A JSON file with a version. Files of earlier versions go through ``upgraded``."""

    VERSION: ClassVar[int]
    FIX: ClassVar[str]  # what to do about a damaged file
    # The version of a file that names none, where a release wrote such files.
    UNNAMED_VERSION: ClassVar[int | None] = None

    format_version: int = 0  # as it was read

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = parse_json(read_text(path, composed=False), path)
        is_object = isinstance(stored, dict)
        version = stored.get("format_version", cls.UNNAMED_VERSION) if is_object else None
        check_version(version, cls.VERSION, path)
        try:
            return cls.checked(stored if version == cls.VERSION else cls.upgraded(stored))
        except InputError as error:
            raise InputError(f"{path}: {error} {cls.FIX}") from None
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"{path} is damaged: a part is missing. {cls.FIX}") from None

    @classmethod
    def upgraded(cls, stored: dict[str, Any]) -> object:
        return stored

    def write(self, path: Path) -> None:
        fields = self.model_dump(mode="json", by_alias=True)
        del fields["format_version"]
        write_text(path, json.dumps({"format_version": self.VERSION, **fields}, indent=1) + "\n")
