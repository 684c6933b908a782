"""How often --guess-gender gives a person the gender that the German reference has."""

import argparse
import re

from benchmarks.ready.data import multi30k
from benchmarks.ready.remembering import prepared, remembering_model, translated
from fairseq_mmt.common.printed_table import Table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test_2016_flickr")
    parser.add_argument("--gains", nargs="+", type=float, help="(default: the translator's own)")
    args = parser.parse_args()
    model, items = remembering_model("de", guess_gender=True), multi30k(args.split)
    requests = prepared(model, items)
    # Each noun that the dictionary has in both genders, and the reference in just one.
    cases = []
    for at, (item, request) in enumerate(zip(items, requests, strict=True)):
        for noun in (noun for reading in request.readings for noun in reading.nouns):
            own = model.stages.senses.parts.candidates(noun)
            pairs = {(own.other_gender(t).text, t.text) for t in own.known if own.is_feminine(t)}
            if pairs and (truth := gender_in(item.reference, pairs)):
                cases.append((at, pairs, truth))
    chosen = [requests[at] for at, _, _ in cases]
    rows = []
    for gain in [99, *(args.gains or [model.stages.senses.weights.gender_gain])]:
        found = translated(model, chosen, gender_gain=gain)
        written = [gender_in(e.text, pairs) for e, (_, pairs, _) in zip(found, cases, strict=True)]
        outcomes = list(zip((truth for *_, truth in cases), written, strict=True))
        counts = [outcomes.count((truth, own)) for truth in "fm" for own in ("f", "m", None)]
        rows.append(["off" if gain == 99 else f"gain {gain}", *map(str, counts)])
    header = [
        f"{who}: {how}" for who in ("women", "men") for how in ("feminine", "masculine", "neither")
    ]
    print(Table(["--guess-gender", *header], rows).render("markdown"))


def gender_in(text: str, pairs: set[tuple[str, str]]) -> str | None:
    found = {
        gender
        for pair in pairs
        for gender, word in zip("mf", pair, strict=True)
        if re.search(rf"{re.escape(word)}(e?[ns])?\b", text, re.IGNORECASE)
    }
    return found.pop() if len(found) == 1 else None


if __name__ == "__main__":
    main()
