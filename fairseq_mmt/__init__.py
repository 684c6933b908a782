"""Multimodal machine translation for fairseq: ``fairseq-train --user-dir fairseq_mmt``.

The names in ``__all__`` are the public Python interface. Every submodule is internal.
This file imports neither torch nor fairseq, so that commands without a model start at once.
"""

from fairseq_mmt._errors import InputError

__all__ = ["InputError", "__version__"]
__version__ = "0.1.0"
