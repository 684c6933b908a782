"""ExplicitTerms against Text-only, on CoMMuTE outside the tuning lines and on test 2016.

Run again, it goes on where it stopped.
"""

import argparse
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.ready.data import commute, commute_folder, data_folder
from benchmarks.ready.quality import mmt
from fairseq_mmt.captions.words import has_term
from fairseq_mmt.common.files import read_lines, write_lines
from fairseq_mmt.databin.stored.databin import DataBin, is_databin
from fairseq_mmt.databin.stored.terms import REFERENCES, SENSES, read_terms
from fairseq_mmt.research.experiments.provenance import commit, hardware
from fairseq_mmt.research.experiments.recipes import BASE_MODEL, find_recipe
from fairseq_mmt.research.metrics.outputs import read_output


def prepare(data: Path, lang: str, recipe: str, splits: Sequence[str]) -> None:
    if not is_databin(data):
        photos = [data_folder() / name for name in ("flickr30k_images", "flickr30k_test_2016")]
        is_pretrained = find_recipe(recipe).is_pretrained
        flags = ["--pretrained", BASE_MODEL] if is_pretrained else ["--bpe", 4000]
        flags += ["--images", *photos, "--allow-missing-images", "--destdir", data]
        mmt("prepare", "--multi30k", data_folder() / "multi30k", "-s", "en", "-t", lang, *flags)
        mmt("add-split", data, "--commute", commute_folder(lang))
    mmt("terms", data, "--splits", *splits)
    mmt("terms", data, "--splits", "commute", "--oracle")


def with_terms(kind: str, split: str, databin: DataBin, run: Path, recipe: str) -> Path:
    output, log = run / f"{kind}-{split}.{databin.target_lang}", run / f"generate-{kind}.txt"
    if not output.exists():
        words = ["fairseq-generate", databin.path, "--user-dir", "fairseq_mmt"]
        words += ["--task", "multimodal_translation", "--path", run / "model.pt"]
        words += ["--gen-subset", split, "--terms", kind, "--batch-size", 32]
        words += [f"--{k.replace('_', '-')}={v}" for k, v in find_recipe(recipe).search.items()]
        words += [] if databin.manifest.cased else ["--post-process", "subword_nmt"]
        with log.open("w") as stream:
            subprocess.run([*map(str, words)], stdout=stream, check=True)
        write_lines(output, read_output(log, databin.split_entry(split).sentences, split).lines)
    return output


def print_obedience(databin: DataBin, split: str, kind: str, output: Path) -> None:
    pairs = zip(read_terms(databin, split, kind, "this"), read_lines(output), strict=True)
    found = [has_term(line, t, databin.target_lang) for own, line in pairs for t in own.values()]
    print(f"{output} has {sum(found)} of the {len(found)} terms from the {kind}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lang", default="de")
    parser.add_argument("--recipe", default="finetune_quick", help="for Czech, fast")
    parser.add_argument("--splits", nargs="+", default=["commute", "test"])
    parser.add_argument(
        "--one-model", action="store_true", help="the baseline is ExplicitTerms with no terms"
    )
    args = parser.parse_args()
    lang, folder = args.lang, Path("runs/explicit-terms", args.lang)
    data, run, others = folder / "data-bin", folder / "explicit_terms", folder / "other.txt"
    print(f"{hardware()}, commit {commit()}")
    prepare(data, lang, args.recipe, args.splits)
    for system in ("explicit_terms", "text_only")[: 2 - args.one_model]:
        flags = ("--system", system, "--recipe", args.recipe, "--splits", *args.splits)
        mmt("run", data, *flags, "--out", folder / system)
    databin = DataBin.open(data)
    oracle = with_terms("oracle", "commute", databin, run, args.recipe)
    write_lines(others, (n for n, each in enumerate(commute(lang), 1) if not each.is_tuning))
    for split in args.splits:
        baseline, output = (each / f"{split}.{lang}" for each in (folder / "text_only", run))
        if args.one_model:
            baseline = with_terms("none", split, databin, run, args.recipe)
        text = ["--data", data, "--split", split]
        if split == "commute":
            text = [oracle, "--commute", commute_folder(lang), "--subset", others]
        mmt("score", baseline, output, *text, "--baseline", baseline)
        for each in (baseline, output):
            print_obedience(databin, split, SENSES, each)
    print_obedience(databin, "commute", REFERENCES, oracle)


if __name__ == "__main__":
    main()
