"""Checks a very large file again only if it has changed, and shares it without a copy."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.files import file_fingerprint, fingerprint
from fairseq_mmt.common.replacement import replacing, write_errors_named
from fairseq_mmt.common.temporaries import temporary_name

LARGE_BYTES = 2**26
# A file's times are coarse, so a second write just after the first may leave them as they are.
SETTLED_SECONDS = 2


def has_contents(path: Path, contents: str) -> bool:
    """Whether the file still has the fingerprint ``contents``."""
    status = path.stat()
    if status.st_size < LARGE_BYTES or time.time() - status.st_ctime < SETTLED_SECONDS:
        return file_fingerprint(path) == contents
    # No program can set the time of the last change back, as it can that of the last write.
    state = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    mark = Path("checked", fingerprint(str(path.resolve()), state, contents))
    with suppress(OSError):
        if (cache_folder() / mark).exists():
            return True
    if file_fingerprint(path) != contents:
        return False
    with suppress(OSError):  # without the mark, the next check only takes longer
        (cache_folder() / mark).parent.mkdir(parents=True, exist_ok=True)
        (cache_folder() / mark).touch()
    return True


def link_or_copy(source: Path, target: Path) -> None:
    """A hard link where the file system allows one, so that shared features take no more room."""
    with replacing(unshared(target)) as temporary:
        _link_or_copy(source, temporary)


def unshared(path: Path) -> Path:
    """Replaces a symbolic link by a file before a write: ``cp -rs`` links to another data-bin."""
    if path.is_symlink():
        with write_errors_named(path):
            temporary = temporary_name(path)
            if path.exists():
                _link_or_copy(path, temporary)
            else:
                temporary.touch()
            temporary.replace(path)
    return path


def _link_or_copy(source: Path, new: Path) -> None:
    try:
        os.link(source.resolve(), new)
    except OSError:
        shutil.copyfile(source, new)
