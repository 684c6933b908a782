"""The grid behind ``pipeline`` and the example scripts: one data set, the demo or Multi30K."""

import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.settings import ExtractSettings, PrepareSettings, as_flag
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin, is_databin
from fairseq_mmt.databin.stored.input_arrays import CCA, VECTORS
from fairseq_mmt.research.experiments.commands import run_command
from fairseq_mmt.research.experiments.data_plan import DataPlan, PairsPlan, make_data
from fairseq_mmt.research.experiments.grid import Cell, Grid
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


def run_pipeline(args: Namespace) -> None:
    """Makes the data-bin, trains and translates as any grid does, and prints one table."""
    grid, is_demo = _grid(args), args.multi30k is None
    if is_demo:
        _make_demo(grid)
    grid.make_data()
    if args.data_only:
        return
    for cell in grid.cells:
        grid.train(cell)
    if grid.plans[0].pairs:
        run_command(_evaluate_command(grid, args.user_dir))
    else:
        run_command(_score_command(grid, is_demo))
    if is_demo:
        print(f"The demo corpus is synthetic. Its pictures are in {grid.out / 'corpus/images'}.")


def _grid(args: Namespace) -> Grid:
    is_demo, flags = args.multi30k is None, shlex.split(args.train_flags)
    out = args.out or Path("runs", "demo" if is_demo else f"en-{args.lang}")
    recipe = args.recipe or ("demo" if is_demo else "fast")
    plan = _plan(args, find_recipe(recipe), out)
    usual = _DEMO_SYSTEMS if is_demo else _GROUNDED_SYSTEMS if plan.pairs else ["text_only"]
    names = dict.fromkeys(args.system or ([] if args.data_only else usual))
    systems = [find_system(name, args.user_dir) for name in names]
    cells = [Cell(plan, system, args.seed, recipe, flags) for system in systems]
    if not plan.vectors and VECTORS in [*plan.needs, *(n for cell in cells for n in cell.needs)]:
        raise InputError(
            "this system needs word vectors. Give --vectors a fastText file or en_core_web_lg."
        )
    return Grid(out, [plan], cells)


def _plan(args: Namespace, recipe: Recipe, out: Path) -> DataPlan:
    if recipe.is_grounded and not (args.multi30k and args.entities and args.images):
        raise InputError("this recipe needs --multi30k, --entities and --images. Give all three.")
    if args.choices and not recipe.is_grounded:
        raise InputError("--choices goes with --recipe grounded. Leave it out.")
    pretrained = args.pretrained or (BASE_MODEL if recipe.is_pretrained else None)
    # Under two names, so that models from scratch and fine-tuned ones can share --out.
    destdir = args.destdir or out / ("data-bin-pretrained" if pretrained else "data-bin")
    flags = vars(args) | {"source_lang": "en", "target_lang": args.lang, "pretrained": pretrained}
    flags |= {"destdir": destdir, "overwrite": _is_made_by_pipeline(destdir)}
    prepare = PrepareSettings.of(Namespace(**flags))
    if args.multi30k:
        return _multi30k_plan(args, recipe, prepare)
    return _demo_plan(args, prepare, out)


def _is_made_by_pipeline(path: Path) -> bool:
    """A data-bin that the user made is never replaced."""
    origin = DataBin.open(path).manifest.origin if is_databin(path) else None
    is_of_version_1 = (path / FOLDER / "prepared-from.txt").exists()
    return is_of_version_1 or bool(origin and "--update" in origin.settings)


def _multi30k_plan(args: Namespace, recipe: Recipe, prepare: PrepareSettings) -> DataPlan:
    bpe, pairs = args.bpe or recipe.merges, None
    min_count = args.min_count or (1 if bpe or prepare.pretrained else 2)
    prepare = prepare.but(bpe=bpe, min_count=min_count)
    extract = ExtractSettings.of(Namespace(**vars(args) | {"images": None, "features": None}))
    if recipe.is_grounded:
        prepare = prepare.but(allow_missing_images=not args.only_with_images)
        extract = extract.but(**{k: v for k, v in _GROUNDED_FEATURES.items() if not vars(args)[k]})
        pairs = PairsPlan(args.multi30k, args.choices)
    cca = [f"{CCA}pool5"] if args.vectors and "regions" in args.features else []
    return DataPlan(prepare, args.vectors, extract, pairs, needs=args.features + cca)


def _demo_plan(args: Namespace, prepare: PrepareSettings, out: Path) -> DataPlan:
    if args.lang != "de":
        raise InputError("the demo corpus is German. Give --multi30k DIR.")
    for name in filter(vars(args).get, _FOR_REAL_DATA):
        raise InputError(f"{as_flag(name)} is for real data. Give --multi30k DIR too.")
    corpus, extract = out / "corpus", ExtractSettings(backbone="builtin")
    splits = {f"{split}pref": str(corpus / split) for split in ("train", "valid", "test")}
    prepare = prepare.but(
        **splits, commute=corpus / "commute", images=[corpus / "images"], tokenize=True
    )
    return DataPlan(prepare, str(out / "vectors.bin"), extract, needs=_DEMO_NEEDS)


def _make_demo(grid: Grid) -> None:
    (plan,) = grid.plans
    if not (grid.out / "corpus").is_dir():
        run_command(["fairseq-mmt", "demo", grid.out / "corpus"])
    # fastText's vectors differ from run to run, and new ones would outdate every checkpoint.
    if not Path(str(plan.vectors)).is_file():
        make_data(replace(plan, vectors=None, needs=()))
        run_command(["fairseq-mmt", "train-vectors", plan.databin, plan.vectors, "--dim", 32])


def _score_command(grid: Grid, is_demo: bool) -> list[object]:
    first = grid.cells[0]
    words = ["fairseq-mmt", "score", "--data", first.databin, "--split", "test"]
    lta = grid.out / "corpus/test.lta"
    words += ["--lta", lta, "--examples", 4] if is_demo else ["--confidence"]
    for cell in grid.cells:
        words += ["--system", cell.system_name, grid.run(cell).output("test")]
    return [*words, "--baseline", first.system_name] if len(grid.cells) > 1 else words


def _evaluate_command(grid: Grid, user_dir: Path | None) -> list[object]:
    """Its table also has the choice score, and each model's scores with wrong pictures."""
    first = grid.cells[0]
    words = ["fairseq-mmt", "evaluate", first.databin, "--splits", *grid.splits(first)]
    words += ["--shuffles", 3, "--wrong-pictures", "--layout", "columns"]
    words += ["--user-dir", user_dir] if user_dir else []
    for cell in grid.cells:
        words += ["--system", cell.system_name, grid.folder(cell)]
    return words
