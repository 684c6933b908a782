"""The folder that holds a language pair's reviews and terms. One server has it at a time."""

import os
import re
import secrets
import threading
from contextlib import ExitStack
from pathlib import Path

from starlette.exceptions import HTTPException

from fairseq_mmt.captions.formats.folders import files_in
from fairseq_mmt.captions.server.model import ServedModel
from fairseq_mmt.captions.server.review.description import Choices, Description
from fairseq_mmt.captions.server.review.review import DESCRIPTION, Review
from fairseq_mmt.captions.server.review.terms import Terms
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_fingerprint, fingerprint
from fairseq_mmt.common.locks import locked
from fairseq_mmt.common.replacement import write_errors_named
from fairseq_mmt.common.temporaries import remove


def usual_root() -> Path:
    """The default folder for reviews. It is not in the cache, which users delete freely."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    if not os.path.isabs(data):
        raise InputError("this user has no home folder for the reviews. Name one with --workspace.")
    return Path(data, "fairseq_mmt", "reviews")


class Workspace:
    def __init__(self, root: Path, model: ServedModel) -> None:
        self.folder = root.resolve() / f"{model.source_lang}-{model.target_lang}"
        self.model, self._lock = model, threading.RLock()
        with write_errors_named(self.folder):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
        refusal = (
            f"another server is using {self.folder}. Use that one, or give this one a folder "
            "of its own with --workspace."
        )
        self._claim = ExitStack()
        self._claim.enter_context(locked(self.folder / "server", refusal))
        self.terms = Terms(self.folder, model)
        self._open: dict[str, Review] = {}

    def close(self) -> None:
        self._claim.close()

    def opened(self) -> list[Review]:
        return list(self._open.values())

    def listed(self) -> list[dict[str, object]]:
        """A summary of each review, the latest first."""
        descriptions, summaries = self._descriptions(), list[dict[str, object]]()
        times = {key: (self.folder / key).stat().st_mtime for key in descriptions}
        for key in sorted(times, key=times.__getitem__, reverse=True):
            review = descriptions[key]
            path = None if review.is_uploaded else review.choices.input
            summaries.append({"id": key, "name": review.name, "path": path, "changed": times[key]})
        return summaries

    def review(self, key: str) -> Review:
        with self._lock:
            if key not in self._open:
                self._open[key] = Review(self._folder_of(key), self.model, self.terms)
            return self._open[key]

    def create(self) -> str:
        key = secrets.token_hex(8)
        Description().write(self.folder / key / DESCRIPTION)
        self.review(key).uploads.mkdir()
        return key

    def delete(self, key: str) -> None:
        with self._lock:
            folder = self._folder_of(key)
            self._open.pop(key, None)
            remove(folder)

    def open_named(self, choices: Choices) -> str:
        """Returns the key of a local path's review. Only the command line may name one."""
        path = Path(choices.input or "")
        named = Description(name=path.name, is_uploaded=False, choices=choices, content=_hash(path))
        earlier = self._earlier_review(named)
        review = self.review(key := earlier or self.create())
        review.describe(named)
        if problem := review.problem:
            if not earlier:
                self.delete(key)
            raise InputError(problem)
        return key

    def _earlier_review(self, named: Description) -> str | None:
        """The key of this input's review, also if the input has been moved or renamed."""
        moved = None
        for key, old in self._descriptions().items():
            if old.choices.input == named.choices.input:
                return key
            if old.content == named.content and not os.path.exists(old.choices.input or ""):
                moved = key
        return moved

    def _descriptions(self) -> dict[str, Description]:
        by_key = {}
        for path in self.folder.glob(f"*/{DESCRIPTION}"):
            try:
                by_key[path.parent.name] = Description.read(path)
            except InputError:  # opening it says why
                by_key[path.parent.name] = Description(name="A review that cannot be read")
        return by_key

    def _folder_of(self, key: str) -> Path:
        if not re.fullmatch("[0-9a-f]{16}", key) or not (self.folder / key).is_dir():
            raise HTTPException(404, "there is no such review. It may have been deleted.")
        return self.folder / key


def _hash(path: Path) -> str:
    if path.is_dir():
        return fingerprint(files_in(path))
    if not path.is_file():
        raise InputError(f"--input must name a file or a folder, but is {path}.")
    return file_fingerprint(path)
