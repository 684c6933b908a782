"""When one part of a ready translator cannot be had, names all that are not on this machine."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_mmt.captions.dictionaries.freedict import absent_dictionaries
from fairseq_mmt.captions.dictionaries.wordnet import installed_wordnet
from fairseq_mmt.captions.meaning import meaning_model_of
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.errors import SetupError


@contextmanager
def naming_all_missing(settings: ReadySettings) -> Iterator[None]:
    """Adds the other missing parts to a ``SetupError``. It needs no network, so it never waits."""
    try:
        yield
    except SetupError as error:
        # Its subclasses are faults that no download mends.
        if type(error) is not SetupError or settings.server:
            raise
        if not (missing := _missing_parts(settings)):
            raise
        raise SetupError(f"{error} {missing}") from None


def _missing_parts(settings: ReadySettings) -> str:
    """A message that lists them and says how to get them. Empty if there are fewer than two."""
    from fairseq_mmt.common.spacy_releases import install_command, is_yet_to_fetch

    dictionaries = absent_dictionaries(settings.dictionary)
    titles = [f"the dictionary {name}" for name in dictionaries]
    packages = [f"dict-freedict-{name}" for name in dictionaries]
    uses_wordnet = settings.plain_langs[0] == "en" and not settings.wordnet
    if uses_wordnet and not installed_wordnet():
        titles.append("WordNet")
        packages.append("wordnet-base")
    commands = [f"sudo apt install {' '.join(packages)}"] if packages else []
    if is_yet_to_fetch(settings.tagger):
        titles.append(f"the tagger {settings.tagger}")
        commands.append(install_command(settings.tagger))
    models = settings.text_model, meaning_model_of(settings), settings.image_text_model
    titles += [f"the model {name}" for name in (*models, settings.detector) if _is_absent(name)]
    if len(titles) < 2:
        return ""
    pair = "-".join(settings.langs)
    installs = f" Installed copies serve too: {'; '.join(commands)}." if commands else ""
    return (
        f"In all, this machine lacks {', '.join(titles[:-1])} and {titles[-1]}. With a network, "
        f"fairseq-mmt download {pair} fetches them.{installs}"
    )


def _is_absent(model: str | None) -> bool:
    """Whether a model is neither a folder, nor converted already, nor in Hugging Face's cache."""
    from huggingface_hub import try_to_load_from_cache

    if not model or Path(model).exists():
        return False
    if any(cache_folder().glob(f"*-models/{glob.escape(Path(model).name[:60])}-*")):
        return False
    try:
        return not isinstance(try_to_load_from_cache(model, "config.json"), str)
    except ValueError:  # a mistyped path, which no download gives
        return False
