"""The version of this package, and the refusal of a stored format that is newer than it."""

from fairseq_mmt.common.errors import InputError

__version__ = "0.3.0"


def check_version(version: object, supported: int, name: object) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"{name} has no valid format version. It is damaged: make it again.")
    if version > supported:
        raise InputError(
            f"{name} has format version {version}, and this fairseq_mmt reads up to version "
            f"{supported}. Upgrade fairseq_mmt."
        )
