"""Downloads the official release of Meteor 1.5 (LGPL 2.1)."""

import os
from pathlib import Path, PurePosixPath

from fairseq_mmt.common.archives import fetch_archive, fetching
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.text.meteor import JAR_NAME

_KEPT = (JAR_NAME, "COPYING", "COPYING.LESSER")


def install_meteor(url: str, folder: Path) -> Path:
    """Unpacks the jar, paraphrase tables and licence into ``folder``. Returns the jar's path."""
    if (folder / JAR_NAME).is_file():
        return folder / JAR_NAME
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} exists and is not empty. Choose another --destdir.")
    fix = "Download meteor-1.5.tar.gz yourself, and give the file to --url."
    with replacing(folder) as temporary, fetching("Meteor", url, fix):

        def place(member: PurePosixPath) -> Path | None:
            if member.match("paraphrase-??.gz"):
                return temporary / "data" / member.name
            return temporary / member.name if member.name in _KEPT else None

        fetch_archive("Meteor", Path(url).resolve().as_uri() if os.path.isfile(url) else url, place)
        if not (temporary / JAR_NAME).is_file():
            raise ValueError(f"it holds no {JAR_NAME}")
    return folder / JAR_NAME
