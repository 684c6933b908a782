"""Asks an engine again until a candidate passes, and keeps the least bad if none does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

import regex

from fairseq_mmt.captions.check.faults import FATAL, SLIGHT, Checker, Fault
from fairseq_mmt.captions.traced import Traced
from fairseq_mmt.captions.values import Candidate, Fact, Source, Task
from fairseq_mmt.captions.words import STAND_IN, free_codes
from fairseq_mmt.common.errors import InputError

# In the units of a fault's weight.
_PER_BIT, _FEWEST_WORDS = 0.75, 5  # of a candidate's score, for each word
_PER_ATTEMPT = 0.3  # since the engine was given another sentence, or had to avoid a word
_SHORT = 8  # words
Translate = Callable[[Sequence[Task]], Sequence[Sequence[Candidate] | InputError]]


class Verdict(NamedTuple):
    candidates: list[Candidate]  # best first, without those that have a fatal fault
    faults: list[Fault]  # of the first


class _Judged(NamedTuple):
    candidate: Candidate
    faults: list[Fault]
    attempt: int


@dataclass
class _Trial:
    task: Task
    judged: list[_Judged] = field(default_factory=list)
    error: InputError | None = None

    def ranked(self) -> list[_Judged]:
        """Best first. A small fault may cost less than a sentence that the engine doubts."""
        return sorted(self.judged, key=self._cost)

    def _cost(self, judged: _Judged) -> float:
        per_bit = _PER_BIT * max(len(self.task.source.text.split()), _FEWEST_WORDS)
        is_late = judged.attempt > 0
        return weight(judged.faults) - per_bit * judged.candidate.merit + _PER_ATTEMPT * is_late

    def may_win(self, candidate: Candidate, attempt: int) -> bool:
        """Whether the best so far has faults, and this one would beat it if it had none."""
        if not self.judged or weight((best := self.ranked()[0]).faults) >= FATAL:
            return True
        is_cheaper = self._cost(_Judged(candidate, [], attempt)) < self._cost(best)
        return is_cheaper and weight(best.faults) > 0

    @property
    def may_gain(self) -> bool:
        """Whether to try again. Rewording a long sentence spoils more than a slight fault does."""
        if self.error or not self.judged:
            return not self.error
        worst = max((fault.weight for fault in self.ranked()[0].faults), default=0)
        return worst > SLIGHT or (worst == SLIGHT and self.task.source.text.count(" ") < _SHORT)


def weight(faults: Sequence[Fault]) -> float:
    return sum(fault.weight for fault in faults)


def checked(
    tasks: Sequence[Task], translate: Translate, checker: Checker, attempts: int, nbest: int = 1
) -> list[Verdict | InputError]:
    trials = {task: _Trial(task) for task in tasks}
    for attempt in range(attempts):
        waiting = [trial for trial in trials.values() if trial.may_gain]
        again = [_next_task(trial, attempt) for trial in waiting]
        replies = translate([task for task, _ in again]) if waiting else []
        beams = []
        for trial, (_, renderings), candidates in zip(waiting, again, replies, strict=True):
            if isinstance(candidates, InputError):
                trial.error = candidates
            else:
                beams.append([(trial, _rendered(one, renderings)) for one in candidates])
        # All first candidates, then all second ones, so that each round is one batch to embed.
        for of_one_rank in zip_longest(*beams):
            hopeful = [
                (trial, candidate)
                for trial, candidate in filter(None, of_one_rank)
                if nbest > 1 or trial.may_win(candidate, attempt)
            ]
            _judge(hopeful, checker, attempt)
    return [_verdict(trials[task], nbest) for task in tasks]


def _judge(pairs: Sequence[tuple[_Trial, Candidate]], checker: Checker, attempt: int) -> None:
    texts = ((trial.task.source.text, candidate.text) for trial, candidate in pairs)
    checker.look_ahead([text for pair in texts for text in pair])
    for trial, candidate in pairs:
        trial.judged.append(_Judged(candidate, checker.faults(trial.task, candidate), attempt))


def _next_task(trial: _Trial, attempt: int) -> tuple[Task, dict[str, str]]:
    """The next attempt, which bars untranslated words and forces lost facts, and its codes."""
    if not trial.judged:
        return trial.task, {}
    faults = trial.ranked()[0].faults
    # A term that is put in by force is not inflected, so the engine gets another go first.
    facts = [f.fact for f in faults if f.fact and (f.fact.kind != "term" or attempt > 1)]
    source, renderings = _forced(trial.task.source, facts)
    unwanted = tuple(dict.fromkeys(word for fault in faults for word in fault.words))
    task = trial.task._replace(source=source, attempt=attempt, unwanted=unwanted)
    return task._replace(was_misaddressed=any(f.is_misaddressed for f in faults)), renderings


def _forced(source: Source, facts: Sequence[Fact]) -> tuple[Source, dict[str, str]]:
    codes, renderings = free_codes(source.text), {}
    edits: list[tuple[int, int, str]] = []
    for fact in sorted(facts, key=lambda fact: fact.start):
        if fact.rendering and (not edits or edits[-1][1] <= fact.start):
            # An engine can inflect a term that it sees. All else must come back as it is.
            new = fact.rendering if fact.kind == "term" else next(codes)
            renderings[new] = fact.rendering
            edits.append((fact.start, fact.end, new))
    text = Traced.of(source.text).edited(edits)
    spans = tuple(text.now_at(*span) or (0, 0) for span in source.spans)
    return source._replace(text=text.text, spans=spans), renderings


def _rendered(candidate: Candidate, renderings: dict[str, str]) -> Candidate:
    def put_in(text: str) -> str:
        return regex.sub(STAND_IN, lambda match: renderings.get(match[0], match[0]), text)

    marked = candidate.marked and put_in(candidate.marked)
    return candidate._replace(text=put_in(candidate.text), marked=marked)


def _verdict(trial: _Trial, nbest: int) -> Verdict | InputError:
    ranked = trial.ranked()
    usable = [judged for judged in ranked if all(fault.weight < FATAL for fault in judged.faults)]
    if not usable:
        if trial.error or not ranked:
            return trial.error or InputError("the translator wrote nothing.")
        return InputError(
            f"every translation was refused: the last {trial.judged[-1].faults[0].note}. Reword "
            "the caption, or translate it by other means."
        )
    by_text: dict[str, Candidate] = {}
    for candidate, _, _ in usable:
        by_text.setdefault(candidate.text, candidate)
    return Verdict([*by_text.values()][:nbest], usable[0].faults)
