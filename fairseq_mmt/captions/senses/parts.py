"""The pretrained parts that find senses. Each is fetched and loaded when first needed."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from fairseq_mmt.captions.dictionaries.lexicon import Lexicon
from fairseq_mmt.captions.dictionaries.wordnet import WordNet
from fairseq_mmt.captions.glossary import Glossary
from fairseq_mmt.captions.grammar import grammar_of
from fairseq_mmt.captions.meaning import MeaningModel
from fairseq_mmt.captions.missing import naming_all_missing
from fairseq_mmt.captions.senses.candidates import Candidates
from fairseq_mmt.captions.settings import DOWNLOAD_SIZES, NO_MODEL, ReadySettings
from fairseq_mmt.captions.values import Noun
from fairseq_mmt.common.allocator import return_freed_memory, without_collector
from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.text.languages import plain_language

if TYPE_CHECKING:
    from fairseq_mmt.captions.senses.nouns import NounFinder
    from fairseq_mmt.vision.detectors import Detector
    from fairseq_mmt.vision.embedder import Embedder


class Parts:
    def __init__(
        self,
        settings: ReadySettings,
        glossary: Glossary | None = None,
        meaning: MeaningModel | None = None,
    ) -> None:
        self.settings, self.glossary, self.meaning = settings, glossary or {}, meaning
        self.lang = plain_language(settings.source_lang)
        self.target_lang = plain_language(settings.target_lang)
        self.grammar = grammar_of(self.target_lang)
        self._known = lru_cache(2**12)(self._candidates)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.settings.dictionary, self.target_lang, self.grammar)

    @cached_property
    def wordnet(self) -> WordNet | None:
        place = self.settings.wordnet
        return WordNet(place) if self.lang == "en" and place != NO_MODEL else None

    @cached_property
    def noun_finder(self) -> "NounFinder":
        from fairseq_mmt.captions.senses.nouns import NounFinder

        return NounFinder(self.settings.tagger, self.lang, self.glossary)

    @cached_property
    def image_text(self) -> "Embedder":
        from fairseq_mmt.vision.siglip import quickest_embedder

        self.lexicon.warn_if_thin(self.lang)
        name = self.settings.image_text_model
        return quickest_embedder(name, self.settings.cpu, DOWNLOAD_SIZES.get(name, ""))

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
        """Loads the small parts first, so that a missing one shows before gigabytes are fetched."""
        for name in ("lexicon", "wordnet", "noun_finder", "image_text", "detector"):
            if name not in vars(self):
                with without_collector(), naming_all_missing(self.settings):
                    getattr(self, name)
                return_freed_memory()

    def candidates(self, noun: Noun) -> Candidates:
        """The noun's terms, from a cache. They do not depend on its place in the sentence."""
        alone = Noun(noun.text, 0, noun.lemma, noun.is_plural, "", 0, False, None, False)
        alone = alone._replace(compound=noun.compound, listed_as=noun.listed_as)
        return self._known(alone._replace(is_title=noun.is_title, use=noun.use))

    def _candidates(self, noun: Noun) -> Candidates:
        entry = self.glossary[noun.listed_as] if noun.listed_as else None
        embed = self.meaning.phrases if self.meaning else None
        return Candidates(noun, self.lexicon, entry, self.wordnet, embed)
