"""The job of the example scripts: a grid's cells on one data-bin, of the demo or of Multi30K."""

import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.settings import (
    DetectSettings,
    ExtractSettings,
    PrepareSettings,
    as_flag,
)
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin, is_databin
from fairseq_mmt.databin.stored.input_arrays import CCA, VECTORS
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.research.experiments.commands import run_command
from fairseq_mmt.research.experiments.data_plan import CHOICE_SPLIT, DataPlan, PairsPlan, make_data
from fairseq_mmt.research.experiments.grid import Cell
from fairseq_mmt.research.experiments.recipes import BASE_MODEL, Recipe, find_recipe
from fairseq_mmt.research.experiments.systems import find_system

_DEMO_SYSTEMS = ["text_only", "sup_coattention", "explicit_proj"]
_GROUNDED_SYSTEMS = ["text_only", "word_choice"]
# One pass over each photograph gives its own vector and those of all its boxes.
_GROUNDED_FEATURES = {
    "backbone": "google/siglip2-base-patch16-224",
    "region_mode": "roi",
    "autocast": "auto",
}
_DEMO_NEEDS = ["regions", "grid", "pooled", f"{CCA}pool5"]
_FOR_REAL_DATA = str.split(
    "entities vectors images only_with_images allow_missing_images min_count bpe destdir features "
    "backbone region_mode autocast cache choices"
)


def run_example(args: Namespace) -> None:
    """``args`` are those of ``pipeline``."""
    is_demo, flags = args.multi30k is None, shlex.split(args.train_flags)
    out = args.out or Path("runs", "demo" if is_demo else f"en-{args.lang}")
    recipe = args.recipe or ("demo" if is_demo else "fast")
    plan = _plan(args, find_recipe(recipe), out)
    usual = _DEMO_SYSTEMS if is_demo else _GROUNDED_SYSTEMS if plan.pairs else ["text_only"]
    names = args.system or ([] if args.data_only else usual)
    cells = [
        Cell("", plan, find_system(name, args.user_dir), args.lang, args.seed, recipe, HUMAN, flags)
        for name in dict.fromkeys(names)
    ]
    needs = [*(_DEMO_NEEDS if is_demo else args.features), *(n for c in cells for n in c.needs)]
    if is_demo:
        _make_demo(plan, out)
    elif VECTORS in needs and not plan.vectors:
        raise InputError(
            "this system needs word vectors. Give --vectors a fastText file or en_core_web_lg."
        )
    _make(plan, needs + [f"{CCA}pool5"] * bool(args.vectors and "regions" in args.features))
    if args.data_only:
        return
    if plan.pairs:
        return _train_and_evaluate(cells, out, args.user_dir)
    score = ["fairseq-mmt", "score", "--data", plan.prepare.destdir, "--split", "test"]
    score += ["--lta", out / "corpus/test.lta", "--examples", 4] if is_demo else ["--confidence"]
    for cell in cells:
        run = cell.run(out / cell.name)
        run.complete(["test"])
        score += ["--system", cell.system_name, run.output("test")]
    run_command([*score, "--baseline", cells[0].system_name] if len(cells) > 1 else score)
    if is_demo:
        print(f"The demo corpus is synthetic. Its pictures are in {out / 'corpus/images'}.")


def _train_and_evaluate(cells: list[Cell], out: Path, user_dir: Path | None) -> None:
    """Ends with one table, which also has each model that reads pictures with wrong ones."""
    splits = ["test", CHOICE_SPLIT]
    words = ["fairseq-mmt", "evaluate", cells[0].databin, "--splits", *splits, "--shuffles", 3]
    words += [
        "--wrong-pictures",
        "--layout",
        "columns",
        *(["--user-dir", user_dir] * bool(user_dir)),
    ]
    for cell in cells:
        cell.run(out / cell.name).complete(splits)
        words += ["--system", cell.system_name, out / cell.name]
    run_command(words)


def _plan(args: Namespace, recipe: Recipe, out: Path) -> DataPlan:
    pretrained = args.pretrained or (BASE_MODEL if recipe.is_pretrained else None)
    # Under two names, so that models from scratch and fine-tuned ones can share --out.
    place = args.destdir or out / ("data-bin-pretrained" if pretrained else "data-bin")
    own = {"source_lang": "en", "target_lang": args.lang, "pretrained": pretrained}
    prepare = PrepareSettings.of(Namespace(**vars(args) | own | {"destdir": place}))
    if recipe.is_grounded and not (args.multi30k and args.entities and args.images):
        raise InputError("this recipe needs --multi30k, --entities and --images. Give all three.")
    if args.choices and not recipe.is_grounded:
        raise InputError("--choices goes with --recipe grounded. Leave it out.")
    if args.multi30k:
        bpe = args.bpe or recipe.merges
        prepare = prepare.but(bpe=bpe, min_count=args.min_count or (1 if bpe or pretrained else 2))
        extract = ExtractSettings.of(Namespace(**vars(args) | {"images": None, "features": None}))
        if not recipe.is_grounded:
            return DataPlan(prepare, args.vectors, DetectSettings(), extract)
        prepare = prepare.but(allow_missing_images=not args.only_with_images)
        extract = extract.but(**{k: v for k, v in _GROUNDED_FEATURES.items() if not vars(args)[k]})
        pairs = PairsPlan(args.multi30k, args.choices)
        return DataPlan(prepare, args.vectors, DetectSettings(), extract, pairs)
    if args.lang != "de":
        raise InputError("the demo corpus is German. Give --multi30k DIR.")
    for name in filter(vars(args).get, _FOR_REAL_DATA):
        raise InputError(f"{as_flag(name)} is for real data. Give --multi30k DIR too.")
    corpus = out / "corpus"
    splits = {f"{split}pref": str(corpus / split) for split in ("train", "valid", "test")}
    prepare = prepare.but(
        **splits, commute=corpus / "commute", images=[corpus / "images"], tokenize=True
    )
    extract = ExtractSettings(backbone="builtin")
    return DataPlan(prepare, str(out / "vectors.bin"), DetectSettings(), extract)


def _make_demo(plan: DataPlan, out: Path) -> None:
    if not (out / "corpus").is_dir():
        run_command(["fairseq-mmt", "demo", out / "corpus"])
    # fastText's vectors differ from run to run, and new ones would outdate every checkpoint.
    if not Path(str(plan.vectors)).is_file():
        _make(replace(plan, vectors=None), [])
        run_command(
            ["fairseq-mmt", "train-vectors", plan.prepare.destdir, plan.vectors, "--dim", 32]
        )


def _make(plan: DataPlan, needs: list[str]) -> None:
    """A data-bin is replaced only if a pipeline made it, and not the user."""
    path = plan.prepare.destdir
    origin = DataBin.open(path).manifest.origin if is_databin(path) else None
    # The scripts of version 1 left a file of their own.
    if (origin and "--update" in origin.settings) or (path / FOLDER / "prepared-from.txt").exists():
        plan = replace(plan, prepare=plan.prepare.but(overwrite=True))
    make_data(plan, dict.fromkeys(needs), HUMAN, path.parent)
