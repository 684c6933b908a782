"""Opens the model that a name stands for: a pair of languages, or an exported folder."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from typing_extensions import Self, Unpack

from fairseq_mmt.captions import translator
from fairseq_mmt.captions.options import LoadOptions, ReadyOptions, checked_options, flag_of
from fairseq_mmt.captions.settings import ReadySettings, language_pair
from fairseq_mmt.captions.turns import Turns
from fairseq_mmt.common.allocator import without_collector
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.workarounds import quiet_import
from fairseq_mmt.exported.folder import read_config, takes_terms


class Translator(translator.Translator):
    """Make one with ``load``. Bad input raises ``InputError``."""

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Unpack[LoadOptions]) -> Self:
        """Opens a ready translator, such as ``"en-de"``, or a folder that ``export`` wrote."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f'the model must be a folder or a pair like "en-de", but is {path!r}.')
        stated = checked_options(options)
        turns = Turns(survives_forks="server" in stated)  # a fork is refused before it can hang
        return cls(_model(Path(path), stated), turns)


def ready_settings(pair: tuple[str, str], options: Mapping[str, object]) -> ReadySettings:
    """As ``ReadySettings.of``, and notices a ``text_model`` that was fine-tuned to take terms."""
    settings = ReadySettings.of(pair, options)
    is_fine_tuned = not settings.server and takes_terms(Path(settings.text_model))
    return replace(settings, takes_terms=is_fine_tuned)


@without_collector()
def _model(path: Path, options: Mapping[str, object]) -> translator.Model:
    pair = language_pair(path)
    if not pair and takes_terms(path):
        config = read_config(path)
        pair, options = (config.source_lang, config.target_lang), {"text_model": path, **options}
    if pair:
        settings = ready_settings(pair, options)
        from fairseq_mmt.captions.model import ReadyModel

        return ReadyModel(settings)
    for name in ReadyOptions.__annotations__:
        if options.get(name, False) is not False:
            raise InputError(
                f"{flag_of(name)} is for a ready translator such as en-de, and {path} is not one. "
                "Leave it out."
            )
    with quiet_import():
        from fairseq_mmt.exported.model import ExportedModel

    return ExportedModel(path, options)
