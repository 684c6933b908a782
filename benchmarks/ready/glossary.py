"""How many uses of a glossary's terms come out in the right form, with no picture.

A model wrote the glossaries, the sentences and their patterns. A pattern holds the term with the
words that must agree with it. The code was mended after "first" and "second" were run.
"fresh" was written after that.
"""

import argparse
import re
from pathlib import Path

from benchmarks.ready.human import product
from benchmarks.ready.stored import stored_model
from fairseq_mmt.common.files import read_lines
from fairseq_mmt.research.experiments.provenance import commit, hardware

FOLDER = Path(__file__).with_name("terms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", nargs="?", choices=("first", "second", "fresh"), default="fresh")
    name = parser.parse_args().list
    print(f"{hardware()}, commit {commit()}")
    rows = [line.split("\t") for line in read_lines(FOLDER / f"{name}.tsv")[1:]]
    uses = misses = noted_misses = 0
    for lang in dict.fromkeys(row[0] for row in rows):
        model = stored_model(lang, glossary=FOLDER / f"{name}.{lang}.csv")
        cases = [row[1:] for row in rows if row[0] == lang]
        written = product(model, [sentence for sentence, *_ in cases])
        for (sentence, *patterns), (text, notes) in zip(cases, written, strict=True):
            plain = " ".join(text.replace("’", "'").split())
            missed = sum(not re.search(pattern, plain) for pattern in patterns)
            uses, misses = uses + len(patterns), misses + missed
            noted_misses += missed * bool(notes)
            print("MISS" if missed else "ok", sentence, text, *notes, sep="\t")
    print(f"{uses - misses} of {uses} uses are right. {noted_misses} of the others have a note.")


if __name__ == "__main__":
    main()
