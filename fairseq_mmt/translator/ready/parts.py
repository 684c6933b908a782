"""The pretrained parts of a ready translator. Each is fetched and loaded when first needed."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from fairseq_mmt.kernels.allocator import return_freed_memory, without_collector
from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.translator.ready.glossary import Glossary, read_glossary
from fairseq_mmt.translator.ready.grammar import grammar_of
from fairseq_mmt.translator.ready.settings import DOWNLOAD_SIZES, ReadySettings

if TYPE_CHECKING:
    from fairseq_mmt.translator.ready.candidates import Candidates
    from fairseq_mmt.translator.ready.lexicon import Lexicon
    from fairseq_mmt.translator.ready.nouns import Noun, NounFinder
    from fairseq_mmt.translator.ready.text_model import TextModel
    from fairseq_mmt.vision.detectors import Detector
    from fairseq_mmt.vision.image_text import ImageTextModel


class Parts:
    def __init__(self, settings: ReadySettings) -> None:
        self.settings = settings
        self.grammar = grammar_of(settings.target_lang)
        self.glossary: Glossary = {}
        if settings.glossary:
            languages = settings.source_lang, settings.target_lang
            self.glossary = read_glossary(settings.glossary, *languages)
        self.candidates = lru_cache(256)(self._candidates)

    @cached_property
    def text_model(self) -> "TextModel":
        from fairseq_mmt.translator.ready.text_model import TextModel

        return TextModel(self.settings)

    @cached_property
    def lexicon(self) -> "Lexicon":
        from fairseq_mmt.translator.ready.lexicon import Lexicon

        return Lexicon(self.settings.dictionary, self.settings.target_lang, self.grammar)

    @cached_property
    def noun_finder(self) -> "NounFinder":
        from fairseq_mmt.translator.ready.nouns import NounFinder

        return NounFinder(self.settings.tagger, self.settings.source_lang, self.glossary)

    @cached_property
    def image_text(self) -> "ImageTextModel":
        from fairseq_mmt.vision.image_text import ImageTextModel

        name = self.settings.image_text_model
        return ImageTextModel(name, self.settings.cpu, DOWNLOAD_SIZES.get(name, ""), int8="auto")

    @cached_property
    def detector(self) -> "Detector | None":
        if not self.settings.detector:
            return None
        from fairseq_mmt.vision.detectors import ClosedDetector, load_detector

        detector = load_detector(self.settings.detector, ClosedDetector.side, cpu=self.settings.cpu)
        if not detector.is_open:
            raise SetupError(
                f"{detector.name} knows only its own classes. Give --detector one that can be "
                "asked for any phrase, such as google/owlvit-base-patch32."
            )
        return detector

    def load_all(self) -> None:
        """The small ones first, so that a missing one is told of before gigabytes are fetched."""
        for name in ("lexicon", "noun_finder", "text_model", "image_text", "detector"):
            if name not in vars(self):
                with without_collector():
                    getattr(self, name)
                return_freed_memory()

    def _candidates(self, noun: "Noun") -> "Candidates":
        from fairseq_mmt.translator.ready.candidates import Candidates

        entry = self.glossary[noun.listed_as] if noun.listed_as else None
        return Candidates(noun, self.lexicon, self.grammar, entry)
