"""Multimodal machine translation for fairseq: ``fairseq-train --user-dir fairseq_mmt``.

The public Python interface is ``__all__`` here and in ``fairseq_mmt.extend``. Every other
submodule is internal. This file imports neither torch nor fairseq, so that commands without a
model start at once.
"""

from typing import TYPE_CHECKING

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.versions import __version__

if TYPE_CHECKING:
    from fairseq_mmt.captions.requests import Request, Translation
    from fairseq_mmt.common.sentence import Box, Region
    from fairseq_mmt.loading import Translator

__all__ = ["Box", "InputError", "Region", "Request", "Translation", "Translator", "__version__"]

_HOMES = {
    "Box": "common.sentence",
    "Region": "common.sentence",
    "Request": "captions.requests",
    "Translation": "captions.requests",
    "Translator": "loading",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    from fairseq_mmt.common.workarounds import quiet_import

    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with quiet_import():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
