"""How far a beam's candidates agree. One that resembles the others has seldom lost a clause."""

from collections import Counter
from collections.abc import Sequence

from fairseq_mmt.captions.values import Candidate

_FEWEST_WORDS = 4  # of a shorter one, the majority may share the same wrong word
_LETTERS = 4  # in the runs that are compared


def with_agreement(candidates: Sequence[Candidate], beam: int) -> list[Candidate]:
    """Sets each one's ``agreement``, the share of its rivals' text that it has, and ranks them."""
    if all(candidate.text.count(" ") < _FEWEST_WORDS for candidate in candidates):
        return list(candidates)
    runs = [_runs(candidate.text) for candidate in candidates]

    def agreement(number: int) -> float:
        others = [other for at, other in enumerate(runs[:beam]) if at != number and other]
        shares = [(runs[number] & other).total() / other.total() for other in others]
        return sum(shares) / len(shares) if shares else 1

    rated = (candidate._replace(agreement=agreement(at)) for at, candidate in enumerate(candidates))
    return sorted(rated, key=lambda candidate: -candidate.merit)


def _runs(text: str) -> Counter[str]:
    letters = "".join(text.split())
    return Counter(letters[at : at + _LETTERS] for at in range(len(letters) - _LETTERS + 1))
