"""Finds a spaCy pipeline that is installed, or fetches its release on first use."""

import os
import re
from pathlib import Path, PurePosixPath

import spacy

from fairseq_mmt.common.archives import fetch_archive, fetching
from fairseq_mmt.common.downloads import cache_folder, made_once
from fairseq_mmt.common.errors import NotPublishedError, SetupError, module_command

RELEASES = "https://github.com/explosion/spacy-models/releases/download"
RELEASES_VARIABLE = "MMT_SPACY_URL"
_LANGUAGES = str.split("ca da de el es fi fr hr it ja ko lt mk nb nl pl pt ro ru sl sv uk")


def pipeline_place(name: str) -> str | Path:
    """What ``spacy.load`` takes for a pipeline's name or folder."""
    return name if _is_installed(name) else _fetched(name)


def is_yet_to_fetch(name: str) -> bool:
    """Whether it is a published pipeline's name, and neither installed nor in the cache."""
    is_at_hand = _is_installed(name) or os.path.isdir(_cached(name))
    return name.isidentifier() and not _is_unpublished(name) and not is_at_hand


def install_command(name: str) -> str:
    return module_command("spacy", "download", name)


def _is_installed(name: str) -> bool:
    return spacy.util.is_package(name) or Path(name).is_dir()


def _is_unpublished(name: str) -> bool:
    match = re.fullmatch(r"([a-z]{2,3})_core_news_(md|lg)", name)
    return bool(match and match[1] not in _LANGUAGES)


def _cached(name: str) -> Path:
    """The pipeline's folder in the cache, which has the name of its release."""
    version = spacy.util.get_minor_version(spacy.__version__)
    return cache_folder() / "taggers" / f"{name}-{version}.0"


def _fetched(name: str) -> Path:
    """The folder with the pipeline's data, from its wheel. None of the wheel's code is kept."""
    release, title = _cached(name).name, f"the spaCy pipeline {name}"
    url = f"{os.environ.get(RELEASES_VARIABLE) or RELEASES}/{release}/{release}-py3-none-any.whl"
    if not name.isidentifier():
        raise SetupError(f"{name} does not exist. Give --tagger a spaCy pipeline's name or folder.")
    if _is_unpublished(name):
        raise NotPublishedError(f"spaCy has no pipeline {name}.")

    def fetch(folder: Path) -> None:
        def place(member: PurePosixPath) -> Path | None:
            is_data = member.parts[:2] == (name, release)
            return folder.joinpath(*member.parts[2:]) if is_data else None

        fix = f"Install it with: {install_command(name)}, or as conda-forge's spacy-model-{name}."
        with fetching(title, url, fix):
            fetch_archive(title, url, place)
            if not (folder / "config.cfg").is_file():
                raise ValueError("the download holds no pipeline")

    return made_once(_cached(name), fetch)
