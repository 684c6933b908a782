"""Loads a spaCy pipeline, and names the packages that its language needs."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_mmt.common.errors import SetupError, module_command

if TYPE_CHECKING:
    from spacy.language import Language

# For each language, a module and what installs it. spaCy's own advice for Chinese is outdated:
# its pipelines ask for spacy-pkuseg 1.
_NEEDED = {
    "ru": {"pymorphy3": "pymorphy3"},
    "uk": {"pymorphy3": "pymorphy3", "pymorphy3_dicts_uk": "pymorphy3-dicts-uk"},
    "ja": {"sudachipy": "sudachipy", "sudachidict_core": "sudachidict-core"},
    "zh": {"spacy_pkuseg": "spacy-pkuseg"},
}


def load_pipeline(place: str | Path, **options: Any) -> "Language":
    """As ``spacy.load``, whose OSError or ValueError still means that there is no pipeline."""
    import spacy

    try:
        return spacy.load(place, **options)
    except (ImportError, ValueError) as error:  # pymorphy3 without a dictionary gives the second
        if packages := _absent_packages(place):
            fix = f"Run: {module_command('pip', 'install', *packages)}"
            raise SetupError(f"the spaCy pipeline {place} needs more packages. {fix}") from None
        if isinstance(error, ImportError):
            reason = " ".join(str(error).split())
            raise SetupError(f"the spaCy pipeline {place} lacks a package: {reason}") from None
        raise


def _absent_packages(place: str | Path) -> list[str]:
    from spacy import util

    folder = util.get_package_path(str(place)) if util.is_package(str(place)) else Path(place)
    needed = _NEEDED.get(util.get_model_meta(folder)["lang"], {})
    return [package for module, package in needed.items() if not find_spec(module)]
