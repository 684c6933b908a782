"""Learns which words are open, and their translations. No list of words goes in."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

from tqdm import tqdm

from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.steps.choices.alignment import Words
from fairseq_mmt.databin.steps.choices.candidates import aligned_translations, kinds
from fairseq_mmt.databin.steps.choices.described import DescribedPictures
from fairseq_mmt.databin.steps.choices.rivals import Sorted, sort_candidates
from fairseq_mmt.databin.stored.choice_lexicon import ChoiceLexicon, OpenWord, Translation
from fairseq_mmt.text.content_words import content_word_test
from fairseq_mmt.text.lemmas import lemmatizer, noun_lemma

# From a source noun's lemma to its translations.
Dictionary = Callable[[str], Iterable[str]]
_FEWEST_ALIGNED = 3
# Of a rival that the dictionary does not list. Its rare ones stay, since feminine forms are rare.
_SMALLEST_SHARE = 0.03
# A word whose second translation is this common takes in the translations of its kinds.
_WIDE_OPEN = 0.15
_AGREEMENT = 0.45
_LIFT = 5
_HEAD_SHARE = 0.25


class LexiconLearner:
    def __init__(
        self,
        sentences: Sequence[Sentence],
        targets: Sequence[Words],
        described: DescribedPictures,
        dictionary: Dictionary | None,
    ) -> None:
        """``sentences`` and ``targets`` are the training pairs. ``described`` has the pictures."""
        source_lang, target_lang = described.langs
        self._described, self._dictionary = described, dictionary
        linked = [s for sentences in described.sources.values() for s in sentences if s.regions]
        self._lemma = _thing_lemma(source_lang, [*(s for s in sentences if s.regions), *linked])
        is_content_word = content_word_test(target_lang)
        target_lemma = cache(lambda w: noun_lemma(w, target_lang) if is_content_word(w) else "")
        self._target_lemma = target_lemma
        sources = [sentence.words for sentence in sentences]
        self._aligned = aligned_translations(sources, targets, self._lemma, target_lemma)
        self._usual = {
            word: max(counts, key=counts.__getitem__) for word, counts in self._aligned.items()
        }
        self._kinds = kinds(described.sources.values(), self._lemma)
        self._pictures = defaultdict[str, set[str]](set)
        self._spellings = defaultdict[str, set[str]](set)
        for sentence in (*sentences, *(s for texts in described.sources.values() for s in texts)):
            for word in filter(self._lemma, sentence.words):
                self._spellings[self._lemma(word)].add(word)
                if sentence.image in described.targets:
                    self._pictures[self._lemma(word)].add(sentence.image or "")
        self._forms = defaultdict[str, set[str]](set)
        for word in {*described.spelling, *(w.lower() for target in targets for w in target)}:
            self._forms[target_lemma(word)].add(word)
        self._pictures_of_target = defaultdict[str, list[str]](list)
        for name, descriptions in described.targets.items():
            for word in frozenset().union(*descriptions):
                self._pictures_of_target[word].append(name)

    def learn(self) -> ChoiceLexicon:
        words = tqdm(sorted(self._pictures), "open words", leave=False, disable=None)
        return ChoiceLexicon(words=[*filter(None, map(self._open_word, words))])

    def _open_word(self, word: str) -> OpenWord | None:
        counts = self._aligned.get(word, Counter())
        if counts.total() < _FEWEST_ALIGNED:
            return None
        terms = self._dictionary(word) if self._dictionary else ()
        listed = {self._target_lemma(term.lower()) for term in terms} - {""}
        fewest = max(_FEWEST_ALIGNED, _SMALLEST_SHARE * counts.total())
        usual = self._usual[word]
        candidates = {
            candidate
            for candidate in (*listed, *(name for name, count in counts.items() if count >= fewest))
            if self._is_capitalized(candidate) == self._is_capitalized(usual)
            and self._goes_with(candidate, word)
        }
        narrow = final = self._sorted(word, candidates, listed)
        if sorted(narrow.rivals.values())[-2:-1] >= [_WIDE_OPEN] and self._kinds.get(word):
            further = {self._usual[kind] for kind in self._kinds[word] if kind in self._usual}
            final = self._sorted(word, candidates | further, listed)
        # Where describers only seldom leave the translators' word, little can go wrong.
        is_safe = final.rivals.get(usual, 0) >= 1 - _WIDE_OPEN
        is_decided = usual in final.rivals and final.agreement >= _AGREEMENT
        if len(final.rivals) < 2 or not (is_decided or is_safe):
            return None
        # A synonym of the translators' word is as good as that word. Any other is replaced.
        as_usual = [name for name, rival in narrow.synonyms.items() if rival == usual]
        replaced = narrow.synonyms.keys() - {*as_usual}
        return OpenWord(
            word=word,
            spellings=sorted(self._spellings[word]),
            translations=[
                self._translation(word, rival, as_usual if rival == usual else [])
                for rival in final.rivals
            ],
            synonyms=self._forms_of(*replaced),
        )

    def _translation(self, word: str, lemma: str, synonyms: list[str]) -> Translation:
        others = (other for other, usual in self._usual.items() if usual == lemma and other != word)
        # A lemmatiser takes "Becher" for the verb "bechern", so the forms in use give the name.
        uses = {form: len(self._pictures_of_target[form]) for form in self._forms_of(lemma)}
        plain = min((form for form in uses if 10 * uses[form] >= max(uses.values())), key=len)
        return Translation(
            word=self._described.spelling.get(plain, plain),
            forms=self._forms_of(lemma, *synonyms),
            also_for=sorted(spelling for other in others for spelling in self._spellings[other]),
        )

    def _forms_of(self, *lemmas: str) -> list[str]:
        return sorted({form for lemma in lemmas for form in (lemma, *self._forms.get(lemma, ()))})

    def _is_capitalized(self, lemma: str) -> bool:
        """Whether describers capitalise it. In German that tells a noun from a verb."""
        return self._described.spelling.get(lemma, lemma)[:1].isupper()

    def _goes_with(self, candidate: str, word: str) -> bool:
        """Whether describers use it far more often for the word's pictures than for all."""
        forms, pictures = self._forms_of(candidate), self._pictures[word]
        using = {name for form in forms for name in self._pictures_of_target.get(form, ())}
        usual_share = len(using) / len(self._described.targets)
        lift = min(_LIFT, 0.5 * len(self._described.targets) / len(pictures))
        return len(using & pictures) > lift * usual_share * len(pictures)

    def _sorted(self, word: str, candidates: set[str], listed: Collection[str]) -> Sorted:
        """Sorts candidates into rivals and synonyms, without unlisted compounds and inflections.

        With no dictionary to list "Spielerin", the describers' agreement tells it from "Spielers".
        """

        def is_derived(name: str) -> bool:
            others = tuple(candidates - {name})
            return name.endswith(others) or (bool(self._dictionary) and name.startswith(others))

        forms = {c: self._forms_of(c) for c in candidates if c in listed or not is_derived(c)}
        if len(forms) < 2:
            return Sorted({}, {})
        pictures = [self._described.targets[name] for name in self._pictures[word]]
        result = sort_candidates(forms, self._usual[word], pictures)
        rivals = {r: s for r, s in result.rivals.items() if r in listed or s >= _SMALLEST_SHARE}
        return result._replace(rivals=rivals)


def _thing_lemma(lang: str, linked: Sequence[Sentence]) -> Callable[[str], str]:
    """A function from a word to its lemma, or to "" unless it is often a linked head."""
    lemma, is_content_word = lemmatizer(lang), content_word_test(lang)
    uses = Counter(word for sentence in linked for word in sentence.words)
    heads = Counter(
        sentence.words[at]
        for sentence in linked
        for at in {head for region in sentence.regions for head in region.heads}
    )

    @cache
    def thing_lemma(word: str) -> str:
        is_head = heads[word] >= max(1, _HEAD_SHARE * uses[word])
        return lemma(word) if is_content_word(word) and (is_head or not heads) else ""

    return thing_lemma
