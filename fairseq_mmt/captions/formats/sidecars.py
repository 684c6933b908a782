"""Captions in a text file beside each picture."""

from fairseq_mmt.captions.formats.folders import Contents, Described, read_caption
from fairseq_mmt.common.errors import InputError, first_few, warn

_ENDINGS = (".txt", ".caption")


def read_sidecars(contents: Contents) -> list[Described]:
    names = [name for name in contents.names if name.lower().endswith(_ENDINGS)]
    found = [_described(contents, name) for name in names if contents.pictures_of(name)]
    if found and (alone := [name for name in names if not contents.pictures_of(name)]):
        warn(f"{contents.root}: text files with no picture are left out: {counted(alone)}.")
    return found


def counted(names: list[str]) -> str:
    return first_few(names) + (f" ({len(names):,} in all)" if len(names) > 3 else "")


def _described(contents: Contents, name: str) -> Described:
    first, *others = contents.pictures_of(name)
    described = Described(first, name, name)
    if others:
        error = f"it could describe {first} or {others[0]}. Name it like {first}.txt."
        return described._replace(error=error)
    if fault := contents.fault(name):
        return described._replace(error=fault)
    try:
        return described._replace(caption=read_caption(contents.root / name))
    except (InputError, OSError) as error:
        return described._replace(error=str(error))
