"""The settings and inputs that made a stored result, which is reused only while they match."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import JsonValue

from fairseq_mmt.common.files import file_fingerprint, fingerprint
from fairseq_mmt.common.records import Record


class Origin(Record):
    settings: dict[str, JsonValue] = {}  # by flag
    inputs: dict[str, str] = {}  # a fingerprint of each thing that it was made from

    def changed_inputs(self, now: "Origin") -> list[str]:
        names = {**self.inputs, **now.inputs}
        return [name for name in names if self.inputs.get(name) != now.inputs.get(name)]

    def changes(self, now: "Origin") -> list[str]:
        """Each difference in words, like "--lr changed from 1 to 2"."""
        return [f"{name} changed" for name in self.changed_inputs(now)] + [
            f"{flag} changed from {was} to {value}"
            for flag in {**self.settings, **now.settings}
            if (was := self._shown(flag)) != (value := now._shown(flag))
        ]

    def _shown(self, flag: str) -> JsonValue:
        value = self.settings.get(flag, "unset")
        return "set" if value == "" or value is True else value


def contents_of(paths: Iterable[Path]) -> str:
    """A fingerprint of those paths that are files."""
    return fingerprint([(path.name, file_fingerprint(path)) for path in paths if path.is_file()])


def sizes_and_ages_of(paths: Iterable[Path]) -> str:
    """A fingerprint of sizes and times, for files too large to read. A copy counts as changed."""
    statuses = (path.stat() for path in paths if path.is_file())
    return fingerprint([(status.st_size, status.st_mtime_ns) for status in statuses])
