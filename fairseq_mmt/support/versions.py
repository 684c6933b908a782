"""Every stored format carries a version, and a newer one is refused."""

from pathlib import Path
from typing import Any

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import parse_json, read_text


def check_version(found: Any, supported: int, name: object) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f"{name} has no valid format version. It is damaged: make it again.")
    if found > supported:
        raise InputError(
            f"{name} has format version {found}, and this fairseq_mmt reads up to version "
            f"{supported}. Upgrade fairseq_mmt."
        )


def read_versioned(path: Path, supported: int) -> dict[str, Any]:
    """A JSON object whose ``format_version`` this release reads."""
    record = parse_json(read_text(path), path)
    version = record.get("format_version") if isinstance(record, dict) else None
    check_version(version, supported, path)
    return record
