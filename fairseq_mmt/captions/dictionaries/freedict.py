"""Finds a FreeDict dictionary: among the system's, in the cache, or at freedict.org."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from fairseq_mmt.common.archives import downloaded, fetch_archive, fetching
from fairseq_mmt.common.downloads import cache_folder, made_once
from fairseq_mmt.common.errors import NotPublishedError, SetupError

CATALOGUE = "https://freedict.org/freedict-database.json"
CATALOGUE_VARIABLE = "MMT_FREEDICT_URL"
_SYSTEM_FOLDERS = ("/usr/share/dictd", "/usr/local/share/dictd", "/usr/share/dict/dictd")
_ENDINGS = (".index", ".dict.dz", ".dict")
_NAME = re.compile(r"[a-z]{3}-[a-z]{3}")


def chain_of(name: str) -> list[str]:
    """The dictionaries in one value of --dictionary, such as eng-deu+deu-fra."""
    return [name] if Path(name).exists() else name.split("+")


def absent_dictionaries(names: Iterable[str]) -> list[str]:
    """The FreeDict names in these values of --dictionary that are yet to be fetched."""
    parts = dict.fromkeys(part for name in names for part in chain_of(name))
    return [
        part
        for part in parts
        if _NAME.fullmatch(part) and not _installed(part) and not os.path.isdir(_cached(part))
    ]


def find_dictionary(name: str) -> Path:
    """The index of a dictionary in dictd's form, given as a path or by a name like eng-deu."""
    if not _NAME.fullmatch(name):
        index = Path(re.sub(r"\.(index|dict|dict\.dz)$", "", name) + ".index")
        if not index.is_file():
            raise SetupError(
                f"{index} does not exist. --dictionary takes a dictionary in dictd's form, or "
                "FreeDict's name for one, like eng-deu. A table of terms goes to --glossary."
            )
        return index
    if installed := _installed(name):
        return installed
    return made_once(_cached(name), lambda new: _fetch(name, new)) / f"{name}.index"


def _installed(name: str) -> Path | None:
    indexes = (Path(place, f"freedict-{name}.index") for place in _SYSTEM_FOLDERS)
    return next(filter(Path.is_file, indexes), None)


def _cached(name: str) -> Path:
    return cache_folder() / "dictionaries" / name


def _fetch(name: str, folder: Path) -> None:
    catalogue = os.environ.get(CATALOGUE_VARIABLE) or CATALOGUE
    fix = f"On Debian or Ubuntu, run: sudo apt install dict-freedict-{name}. Elsewhere, download "
    fix += "it in dictd's form and give its .index to --dictionary."

    def place(member: PurePosixPath) -> Path | None:
        return next((folder / f"{name}{e}" for e in _ENDINGS if member.name.endswith(e)), None)

    with fetching(f"the dictionary {name}", catalogue, fix):
        url, checksum = _release(name, catalogue)
        fetch_archive(f"FreeDict's dictionary {name}", url, place, f"sha512:{checksum}")
        if not (folder / f"{name}.index").is_file() or len(list(folder.iterdir())) < 2:
            raise ValueError("the download holds no dictionary")


def _release(name: str, catalogue: str) -> tuple[str, str]:
    """The URL and SHA-512 of the dictionary's newest release in dictd's form."""
    with downloaded(catalogue) as file:
        listed = json.load(file)
    try:
        releases = [
            (release.get("date", ""), release["URL"], release["checksum"])
            for dictionary in listed
            if dictionary.get("name") == name
            for release in dictionary["releases"]
            if release["platform"] == "dictd" and release["URL"].startswith(("https:", "http:"))
        ]
    except (LookupError, TypeError, AttributeError):
        raise ValueError("this is not FreeDict's catalogue") from None
    if not releases:
        raise NotPublishedError(f"FreeDict has no dictionary {name}.")
    return max(releases)[1:]
