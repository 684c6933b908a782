"""Downloads the official release of Meteor 1.5 (LGPL 2.1)."""

import shutil
import tarfile
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from tqdm import tqdm

from fairseq_mmt.metrics.meteor import JAR_NAME
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import replacing

_MAX_BYTES = 2**30


def install_meteor(url: str, folder: Path) -> Path:
    """Keeps the jar, the paraphrase tables and the licence, under names of our own making."""
    if (folder / JAR_NAME).is_file():
        return folder / JAR_NAME
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} exists and is not empty. Choose another --destdir.")
    with replacing(folder) as temporary:
        (temporary / "data").mkdir(parents=True)
        try:
            with (
                open(url, "rb") if Path(url).is_file() else urlopen(url, timeout=60) as download,
                tqdm.wrapattr(download, "read", desc="Meteor", disable=None) as stream,
                tarfile.open(fileobj=stream, mode="r|*") as archive,
            ):
                _unpack(archive, temporary)
        except (OSError, ValueError, HTTPException, tarfile.TarError, zlib.error) as error:
            raise InputError(
                f"cannot get Meteor from {url} ({error}). Download meteor-1.5.tar.gz yourself, "
                "and give the file to --url."
            ) from None
        if not (temporary / JAR_NAME).is_file():
            raise InputError(f"{url} holds no {JAR_NAME}. Give --url the release of Meteor 1.5.")
    return folder / JAR_NAME


def _unpack(archive: tarfile.TarFile, folder: Path) -> None:
    total = 0
    for member in archive:
        if (total := total + member.size) > _MAX_BYTES:
            raise ValueError("it unpacks to over 1 GiB")
        path = PurePosixPath(member.name)
        is_table = path.match("paraphrase-??.gz")
        if member.isfile() and (is_table or path.name in (JAR_NAME, "COPYING", "COPYING.LESSER")):
            source = archive.extractfile(member)
            assert source is not None
            with (folder / ("data" if is_table else "") / path.name).open("wb") as target:
                shutil.copyfileobj(source, target)
