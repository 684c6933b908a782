"""How far the picture and the sentence speak for each of a noun's terms. All is in nats.

    merit = max(softplus(seen - chance), said) + usual

``seen`` is how much better the picture shows the term and its senses than unrelated things. Below
``chance`` it counts for next to nothing, so a picture that shows no sense of the noun has no say.
``said`` is how well those senses' definitions suit the rest of the sentence. Both follow the
caption's topic, so their sum would count that twice.
``usual`` is how common the term and its senses are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.requests import WeighedSense
from fairseq_mmt.captions.senses.base import Decision, View
from fairseq_mmt.captions.senses.meanings import meanings_of
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.values import Noun

_ORDINARY = 2.5  # on the Zipf scale. A word gains nothing by being commoner.
_TIE_COSINE = 20.0  # as in ties.py, for the image-text model's cosines
_FINALISTS, _SENSES_SHOWN = 5, 6
# For each term, the translator's log-probability of the sentence with that term.
Fluency = Callable[[Sequence[Term]], Sequence[float]]


@dataclass(frozen=True)
class Weights:
    """The constants of the weighing, which benchmarks/ready/tuning.py varies."""

    chance: float = 3.0  # what an unrelated picture often gives a term
    abstract: float = 2.0  # taken off a sense that is no thing, since any picture may suggest it
    chance_cosine: float = 0.2  # what an unrelated sentence often gives a definition
    per_cosine: float = 10.0  # above that
    trust: float = 1.0  # in the translator's own word, which another must beat by this much
    least: float = 1.4  # evidence that a term needs from a picture, however little the other has
    # A picture that shows the sentence's other nouns also suggests all that goes with those, such
    # as the "back" of a football team. So trust rises by this share of their evidence.
    company: float = 0.5
    settled: float = 2.0  # further trust where a noun has one usual sense, as "woman" has
    # Terms that have enough evidence are mostly synonyms. Among them, only this share of it
    # counts, beside this share of the translator's own liking for each.
    among_winners: float = 0.75
    fluency: float = 0.1
    # A glossary's added term must be shown this well, and at most this much worse than any other.
    chance_addition: float = 5.0
    addition_slack: float = 2.0
    gender_gain: float = 1.0  # that --guess-gender needs


class Weighing:
    """Weighs the terms of one of a sentence's ``nouns``. With no ``view``, text alone decides."""

    def __init__(
        self,
        parts: Parts,
        weights: Weights,
        source: str,
        noun: Noun,
        view: View | None,
        nouns: Sequence[Noun] = (),
    ) -> None:
        self._parts, self._weights, self._view = parts, weights, view
        self._noun, self._options = noun, parts.candidates(noun)
        self._others = [other for other in nouns if other != noun]
        self.context = source[: noun.start] + source[noun.end :]

    @cached_property
    def _said(self) -> np.ndarray:
        """For each sense, how well its definition suits the rest of the sentence."""
        senses, meaning = self._options.senses, self._parts.meaning
        if len(senses) < 2 or not meaning:
            return np.zeros(len(senses))
        (context,) = meaning.sentences([self.context])
        cosines = meaning.phrases([sense.definition for sense in senses]) @ context
        return self._weights.per_cosine * np.maximum(cosines - self._weights.chance_cosine, 0)

    @property
    def has_evidence(self) -> bool:
        """Whether a picture or the sentence could change anything. It needs no costly ties."""
        return bool(self._view) or self._said.max(initial=0) > self._weights.trust

    def _words(self, terms: Sequence[Term]) -> np.ndarray:
        return self._parts.image_text.words([*map(self._parts.grammar.named, terms)])

    @cached_property
    def _descriptions(self) -> np.ndarray:
        return self._parts.image_text.words([sense.description for sense in self._options.senses])

    def _ties(self, terms: Sequence[Term]) -> np.ndarray:
        """(terms, senses). A row sums to 1, or to 0 for a term that the dictionary lacks."""
        odds = self._options.tie_odds(terms)
        if self._view and self._options.senses:
            odds = odds + _TIE_COSINE * self._words(terms) @ self._descriptions.T
        shares = np.exp(odds)
        return shares / np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def shown(self, terms: Sequence[Term]) -> np.ndarray:
        """How much better the picture shows each term itself than it does an unrelated text."""
        assert self._view is not None
        return self._words(terms) @ self._view.vector - self._view.unrelated

    @cached_property
    def _senses_shown(self) -> np.ndarray:
        senses, view = self._options.senses, self._view
        if not senses or not view:
            return np.zeros(len(senses))
        abstract = [self._weights.abstract * (not sense.is_thing) for sense in senses]
        return self._descriptions @ view.vector - view.unrelated - abstract

    def _seen(self, terms: Sequence[Term]) -> np.ndarray:
        ties, shown = self._ties(terms), self.shown(terms)
        # A copy of the source's word is seen in any of its senses, so it gets only its own half.
        is_halved = np.logical_or(ties.any(axis=1), [*map(self._options.is_cognate, terms)])
        shown = np.where(is_halved, (shown + ties @ self._senses_shown) / 2, shown)
        return np.logaddexp(0, shown - self._weights.chance)

    def evidence(self, terms: Sequence[Term]) -> np.ndarray:
        said = self._ties(terms) @ self._said
        return np.maximum(self._seen(terms), said) if self._view else said

    def _are_things(self, terms: Sequence[Term]) -> np.ndarray:
        is_abstract = [float(not sense.is_thing) for sense in self._options.senses]
        return self._ties(terms) @ is_abstract < 0.5

    def usual(self, terms: Sequence[Term]) -> np.ndarray:
        # A phrase's frequency is a low guess, and French has many: "fer à cheval".
        frequencies = [self._options.frequency(t) + (not t.text.isalpha()) for t in terms]
        weights = self._ties(terms) @ [sense.weight for sense in self._options.senses]
        return np.minimum(frequencies, _ORDINARY) + np.log(np.maximum(weights, 1)) / 2

    @cached_property
    def _trust(self) -> float:
        weights = self._weights
        if not self._view:  # each further noun suggests its own topic to the definitions
            return weights.trust + weights.company * len(self._others)
        terms = [term for noun in self._others for term in self._parts.candidates(noun).offered[:1]]
        best_shown = self.shown(terms).max() if terms else 0
        return weights.trust + weights.company * max(best_shown - weights.chance, 0)

    def better_than(
        self, drafted: Term | None, fluency: Fluency | None = None, by_sentence: Sequence[Term] = ()
    ) -> list[Term]:
        """The terms that beat the ``drafted`` one, best first. Being common is never enough.

        ``by_sentence`` holds those that won on the text alone. They stay unless outweighed.
        """
        options = self._options
        # Only a picture can tell the dictionary's synonyms apart: "Spüle" and "Waschbecken".
        rivals = options.rivals_of(drafted, bool(self._view)) if drafted else options.offered
        if not rivals or not self.has_evidence:
            return []
        evidence, bar = self.evidence(rivals), self._bar(drafted, rivals)
        if self._view:
            wins = self._seen(rivals) > np.maximum(bar, self._weights.least)
            is_said = [term in by_sentence for term in rivals]
            wins |= is_said & (evidence > (self.evidence([drafted])[0] if drafted else 0))
        else:  # any topic suits an abstract sense, and a synonym is no better
            shared = np.minimum(self._ties(rivals), self._ties([drafted]) if drafted else 0)
            wins = (evidence > bar) & self._are_things(rivals) & (shared.sum(axis=1) < 0.5)
        merits = self._weights.among_winners * evidence + self.usual(rivals)
        best = np.array([at for at in np.argsort(-merits, kind="stable") if wins[at]], int)
        best = best[:_FINALISTS]
        if fluency and len(best) > 1:
            merits[best] += self._weights.fluency * np.array(fluency([rivals[at] for at in best]))
        return [rivals[at] for at in sorted(best, key=lambda at: -merits[at])]

    def _bar(self, drafted: Term | None, rivals: Sequence[Term]) -> np.ndarray:
        """The evidence that each rival needs. With no drafted term, it must beat chance."""
        weights, said = self._weights, self._said
        to_beat = self.evidence([drafted])[0] if drafted else weights.chance
        bar = np.full(len(rivals), self._trust + to_beat)
        ties = self._ties([drafted])[0] if drafted else np.zeros(len(said))
        if drafted:
            # It keeps the benefit of the doubt: of its senses, the one that the sentence suits.
            bar += np.log(max(ties @ np.exp(said), 1)) - ties @ said
            bar += np.maximum(self.usual([drafted]) - self.usual(rivals), 0)
        if (usual := self._options.usual_sense) is not None:
            # A word that the dictionary lacks may give way to that sense's terms more easily.
            bar += weights.settled * (1 if ties.any() else 1 - self._ties(rivals)[:, usual])
        return bar

    @property
    def may_beat_any(self) -> bool:
        """Whether to look for a word of the draft that the dictionary lacks.

        Sooner for a thing, since a translator often puts "lots" or "a bit" in other words.
        """
        offered, weights = self._options.offered, self._weights
        if not self.has_evidence:
            return False
        needed = np.where(self._are_things(offered), weights.trust, weights.chance + self._trust)
        return bool((self.evidence(offered) > needed).any())

    def shown_additions(self) -> list[Term]:
        """The glossary's terms that the picture shows about as well as any other term."""
        offered = self._options.offered
        shown = dict(zip(offered, self.shown(offered), strict=True))
        bar = max(self._weights.chance_addition, max(shown.values()) - self._weights.addition_slack)
        return [term for term in self._options.listed if shown[term] > bar]

    def decision(self, term: Term, reason: str | None) -> Decision:
        (weighed, *others), view = self._senses(term, reason == "request"), self._view
        others.sort(key=lambda sense: -sense.score)
        senses = sorted([weighed, *others[: _SENSES_SHOWN - 1]], key=lambda sense: -sense.score)
        is_seen = bool(view and self.shown([term])[0] > self._weights.chance)
        box = view.box if view else None
        return Decision(self._noun, term, reason, "", tuple(senses), weighed, box, is_seen)

    def _senses(self, term: Term, is_requested: bool) -> list[WeighedSense]:
        """The senses to show, each once by its best term. That of ``term`` comes first."""
        terms = [term, *{t.text: t for t in self._options.offered if t.text != term.text}.values()]
        merits, ties = self.evidence(terms) + self.usual(terms), self._ties(terms)
        # The picture and the sentence tell which of its senses is meant, unless the user chose it.
        if not is_requested and ties[0].any() and self._options.has_several_senses(term):
            ties[0] *= np.exp(self._said + np.maximum(self._senses_shown, 0))
            ties[0] /= ties[0].sum()
        meanings = meanings_of(terms, ties, self._options)
        definitions = {sense.definition for sense in self._options.senses}
        best: dict[str | int, int] = {}  # by definition, by the dictionary's line, or by number
        for at in sorted(range(len(terms)), key=lambda at: (at > 0, -merits[at])):
            line = self._options.first_synonym(terms[at]) if ties[at].any() else at
            best.setdefault(meanings[at] if meanings[at] in definitions else line, at)
        shares = np.exp(merits - np.logaddexp.reduce(merits[[*best.values()]]))
        return [
            WeighedSense(terms[at].text, round(float(shares[at]), 3), meanings[at])
            for at in best.values()
        ]
