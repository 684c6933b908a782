"""Stores a checkpoint of every method with its scores, some runs, a grid and a table.

make.sh calls this with the release's folder. The data-bin has subwords, where make.sh's has words.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.helpers.commands import generate, mmt, run, train_words
from tests.helpers.files import write

TINY = {
    "mmt_gru": "--encoder-embed-dim 4 --encoder-hidden-size 4 --encoder-layers 1 "
    "--decoder-embed-dim 4 --decoder-hidden-size 4",
    "mmt_transformer": "--encoder-embed-dim 8 --encoder-ffn-embed-dim 4 --encoder-layers 1 "
    "--decoder-layers 1",
}
METHODS = {
    "": "",
    "_subregion": "",
    "_coattention": "--region-embed-dim 4 --coattention-dim 4 --grounding-weight 1",
    "_explicit_conc": "",
    "_explicit_proj": "",
    "_explicit_cca": "",
    "_decoder_init": "",
    "_gated_fusion": "",
    "_selective_attention": "",
    "_region_gate": "--region-embed-dim 4",
}
VARIANTS = {
    "mmt_gru_explicit_proj-links_off": "--control links_off",
    "mmt_gru_explicit_cca-category": "--cca-visual category",
    "mmt_transformer_selective_attention-patches": "--attend-to patches",
}
RUNS = ("explicit_cca", "category_from_word")
SEARCH = ("--gen-subset", "valid", "--beam", 3, "--max-len-b", 12)


def make_data(stored):
    mmt("demo", "corpus", "--train-size", 16, "--valid-size", 3, "--test-size", 1)
    prefixes = ("--trainpref", "corpus/train", "--validpref", "corpus/valid", "--tokenize")
    mmt("prepare", "-s", "en", "-t", "de", *prefixes, "--bpe", 30, "--destdir", "data-bin")
    mmt("train-vectors", "data-bin", "vectors.bin", "--dim", 4)
    mmt("vectors", "data-bin", "vectors.bin")
    builtin = ("--backbone", "builtin", "--images", "corpus/images", "--features")
    mmt("extract", "data-bin", *builtin, "regions", "pooled")
    for visual in ("pool5", "category"):
        mmt("cca", "data-bin", "--visual", visual)
    shutil.copytree("data-bin", stored)
    mmt("extract", "data-bin", *builtin, "grid", "patches")
    # These two are large, and only training reads those of train.
    mmt("extract", stored, *builtin, "grid", "patches", "--splits", "valid")


def make_checkpoint(name, flags, folder):
    arch = name.partition("-")[0]
    tiny = next(sizes for backbone, sizes in TINY.items() if arch.startswith(backbone))
    flags = f"{tiny} {flags} --lr 5e-2 --batch-size 4 --max-epoch 8 --no-epoch-checkpoints --cpu"
    run(*train_words("data-bin", name, arch, *flags.split(), "--disable-validation"))
    checkpoint = folder / f"{name}.pt"
    mmt("average", f"{name}/checkpoint_last.pt", "--output", checkpoint)
    logs = [
        generate("data-bin", checkpoint, *SEARCH, *more) for more in ((), ["--score-reference"])
    ]
    lines = [sorted(line for line in log.out.splitlines() if line.startswith("H-")) for log in logs]
    write(folder / f"{name}.txt", *lines[0], *lines[1])


def make_run(system, folder):
    flags = f"--train-flags={TINY['mmt_gru']} --max-epoch 2"
    words = ("--system", system, "--recipe", "demo", "--splits", "valid", flags)
    mmt("run", "data-bin", *words, "--out", system)
    folder.mkdir(parents=True)
    for name in ("run.json", "model.pt", "valid.de"):
        shutil.copy(f"{system}/{name}", folder)


def make_grid(folder):
    """With its results and findings."""
    tiny = TINY["mmt_gru"].replace("--", "").split()
    flags = dict(zip(tiny[::2], tiny[1::2], strict=True)) | {"max-epoch": 2}
    prepare = {"trainpref": "corpus/train", "validpref": "corpus/valid", "tokenize": True}
    runs = {"data": "demo", "systems": "text_only", "langs": "de", "recipe": "demo"}
    grid = {"out": "out", "split": "valid", "data": {"demo": {"prepare": prepare}}}
    Path("grid.yaml").write_text(json.dumps(grid | {"runs": [runs | {"train_flags": flags}]}))
    mmt("experiment", "grid.yaml")
    unwanted = ("checkpoints", "*.log", "generate-*", "*.html", ".*")
    shutil.copytree("out", folder / "out", ignore=shutil.ignore_patterns(*unwanted))
    shutil.copy("grid.yaml", folder)


def make_table(folder):
    """A translated table, with the journal that a job leaves if it is killed at its very end."""
    folder.mkdir()
    os.chdir(folder)
    write(Path("in.csv"), "sentence,image", "a seal,../valid-1.png", "a bat,../valid-2.png")
    words = ("translate", "../exported", "--input", "in.csv", "--output", "out.csv")
    keeping = "import pathlib, sys; pathlib.Path.unlink = lambda *_, **__: None; "
    keeping += "from fairseq_mmt.cli.main import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", keeping, *words], check=True)


def main(release):
    folder = release / "methods"
    make_data(folder / "data-bin")
    models = {backbone + suffix: flags for backbone in TINY for suffix, flags in METHODS.items()}
    for name, flags in (models | VARIANTS).items():
        make_checkpoint(name, flags, folder)
    for system in RUNS:
        make_run(system, folder / "runs" / system)
    mmt("export", "data-bin", folder / "mmt_gru_region_gate.pt", "--output", folder / "exported")
    found = mmt("translate", folder / "exported", "--input", release / "valid.jsonl", "--json")
    (folder / "exported.jsonl").write_text(found.out.replace(f"{release}/", ""), "utf-8")
    make_grid(release / "grid")
    make_table(release / "table")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(target)
