"""Puts a ready translator's stages together. This is the one place that asks which engine it is."""

from typing import NamedTuple

from fairseq_mmt.captions.check.coverage import Coverage
from fairseq_mmt.captions.check.faults import Checker
from fairseq_mmt.captions.clean.captions import Cleaner
from fairseq_mmt.captions.engines.base import Engine
from fairseq_mmt.captions.glossary import Glossary, read_glossary, without_kept_terms
from fairseq_mmt.captions.meaning import MeaningModel
from fairseq_mmt.captions.missing import naming_all_missing
from fairseq_mmt.captions.senses.base import LeftToTheEngine, Senses
from fairseq_mmt.captions.settings import SIMILARITY_MODEL, ReadySettings
from fairseq_mmt.common.errors import SetupError, warn

# Only for these have we measured that the dictionaries are rich enough to judge a translation by.
_CHECKED_BY_DICTIONARY = (("en", "de"), ("en", "fr"))


class Stages(NamedTuple):
    cleaner: Cleaner
    senses: Senses
    engine: Engine
    checker: Checker


def stages_of(settings: ReadySettings) -> Stages:
    glossary, keep = without_kept_terms(
        read_glossary(settings.glossary, *settings.plain_langs) if settings.glossary else {}
    )
    senses, engine, checker = (_on_a_server if settings.server else _local)(settings, glossary)
    terms = glossary if engine.takes_wishes else {}
    cleaner = Cleaner(*settings.langs, engine.reader, (*settings.keep, *keep), terms)
    return Stages(cleaner, senses, engine, checker)


def _on_a_server(settings: ReadySettings, glossary: Glossary) -> tuple[Senses, Engine, Checker]:
    from fairseq_mmt.captions.engines.server import ServerEngine

    engine, meaning = ServerEngine(settings, glossary), None
    try:
        meaning = MeaningModel.of(settings)
    except SetupError as error:  # the server may be all that this machine can reach
        if settings.similarity_model != SIMILARITY_MODEL:
            raise
        warn(f"{error} Until then, an invented reply is noticed only by its length or language")
    checker = Checker(*settings.plain_langs, meaning.similarity if meaning else None)
    return LeftToTheEngine(), engine, checker


def _local(settings: ReadySettings, glossary: Glossary) -> tuple[Senses, Engine, Checker]:
    from fairseq_mmt.captions.engines.local import LocalEngine
    from fairseq_mmt.captions.senses.by_dictionary import DictionarySenses
    from fairseq_mmt.captions.senses.parts import Parts

    with naming_all_missing(settings):
        engine, meaning = LocalEngine(settings), MeaningModel.of(settings)
    parts, langs, coverage = Parts(settings, glossary, meaning), settings.plain_langs, None
    if settings.guess_gender and (parts.lang != "en" or not parts.grammar.knows_genders):
        warn("--guess-gender works only from English into German and French")
    try:
        with naming_all_missing(settings):
            if langs in _CHECKED_BY_DICTIONARY and parts.lexicon.is_rich:
                coverage = Coverage(parts.lexicon.translations, *langs)
    except SetupError as error:  # text alone can be translated without it
        warn(f"{error} Until then, no word is checked against it")
    similarity, embed = (meaning.similarity, meaning.sentences) if meaning else (None, None)
    checker = Checker(*langs, similarity, True, coverage, embed)
    return DictionarySenses(parts, engine.rewriter), engine, checker
