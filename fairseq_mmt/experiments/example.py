"""The job of the example scripts: a data-bin of the demo or of Multi30K, runs, and scores."""

import shlex
from dataclasses import replace
from pathlib import Path

from fairseq_mmt.corpus.databin import FOLDER, DataBin, is_databin
from fairseq_mmt.corpus.links import HUMAN
from fairseq_mmt.corpus.tables import CCA, VECTORS
from fairseq_mmt.experiments.commands import run_command
from fairseq_mmt.experiments.pipeline import DataPlan, make_data
from fairseq_mmt.experiments.recipes import BASE_MODEL, find_recipe
from fairseq_mmt.experiments.run import Run
from fairseq_mmt.experiments.systems import find_system
from fairseq_mmt.preparation.settings import (
    DetectSettings,
    ExtractSettings,
    PrepareSettings,
    StepSettings,
)
from fairseq_mmt.support.errors import InputError

_DEMO_SYSTEMS = ["text_only", "sup_coattention", "explicit_proj"]
_DEMO_NEEDS = ["regions", "grid", "pooled", f"{CCA}pool5"]


class Multi30kFlags(StepSettings):
    """Each goes to ``prepare`` or ``extract``, except ``vectors``."""

    multi30k: Path | None = None
    entities: Path | None = None
    vectors: str | None = None
    images: list[Path] = []
    only_with_images: bool = False
    allow_missing_images: bool = False
    min_count: int | None = None
    bpe: int | None = None
    cased: bool = False
    pretrained: str | None = None
    destdir: Path | None = None
    features: list[str] = []
    backbone: str | None = None
    region_mode: str | None = None
    autocast: str | None = None
    cache: Path | None = None


class ExampleFlags(StepSettings):
    lang: str = "de"
    system: list[str] = []
    user_dir: Path | None = None
    recipe: str | None = None
    seed: int = 1
    train_flags: str = ""
    out: Path | None = None
    data_only: bool = False


def run_example(example: ExampleFlags, data: Multi30kFlags) -> None:
    is_demo, flags = data.multi30k is None, shlex.split(example.train_flags)
    out = example.out or Path("runs", "demo" if is_demo else f"en-{example.lang}")
    recipe_name = example.recipe or ("demo" if is_demo else "fast")
    recipe, names = find_recipe(recipe_name), example.system
    if not names and not example.data_only:
        names = _DEMO_SYSTEMS if is_demo else ["text_only"]
    systems = {name: find_system(name, example.user_dir) for name in names}
    needs = [need for each in systems.values() for need in each.needs(recipe.backbone, flags)]
    if recipe.is_pretrained:
        data = data.but(pretrained=data.pretrained or BASE_MODEL)
    if is_demo:
        path = _make_demo(example.lang, data, out, needs)
    else:
        path = _make_multi30k(example.lang, data.but(bpe=data.bpe or recipe.merges), out, needs)
    if example.data_only:
        return
    score: list[object] = ["fairseq-mmt", "score", "--data", path, "--split", "test"]
    score += ["--lta", out / "corpus/test.lta", "--examples", 4] if is_demo else ["--confidence"]
    for name, system in systems.items():
        folder = out / f"{name}-{recipe_name}-seed{example.seed}"
        run = Run(DataBin.open(path), system, recipe, folder, example.seed, extra_flags=flags)
        run.complete(["test"])
        score += ["--system", name, run.output("test")]
    run_command([*score, "--baseline", names[0]] if len(systems) > 1 else score)
    if is_demo:
        print(f"The demo corpus is synthetic. Its pictures are in {out / 'corpus/images'}.")


def _databin_name(data: Multi30kFlags) -> str:
    """Models from scratch and fine-tuned ones can then share ``--out``."""
    return "data-bin-pretrained" if data.pretrained else "data-bin"


def _make_demo(lang: str, data: Multi30kFlags, out: Path, needs: list[str]) -> Path:
    if lang != "de":
        raise InputError("the demo corpus is German. Give --multi30k DIR.")
    if given := next(data.but(pretrained=None, cased=False).words(), None):
        raise InputError(f"{given} is for real data. Give --multi30k DIR too.")
    corpus, vectors = out / "corpus", out / "vectors.bin"
    if not corpus.is_dir():
        run_command(["fairseq-mmt", "demo", corpus])
    prepare = PrepareSettings(
        source_lang="en",
        target_lang="de",
        trainpref=str(corpus / "train"),
        validpref=str(corpus / "valid"),
        testpref=str(corpus / "test"),
        commute=corpus / "commute",
        images=[corpus / "images"],
        tokenize=True,
        cased=data.cased,
        pretrained=data.pretrained,
        destdir=out / _databin_name(data),
    )
    plan = DataPlan(prepare, str(vectors), DetectSettings(), ExtractSettings(backbone="builtin"))
    # fastText's vectors differ from run to run, and new ones would outdate every checkpoint.
    if not vectors.is_file():
        _make(replace(plan, vectors=None), [])
        run_command(["fairseq-mmt", "train-vectors", prepare.destdir, vectors, "--dim", 32])
    return _make(plan, [*_DEMO_NEEDS, *needs])


def _make_multi30k(lang: str, data: Multi30kFlags, out: Path, needs: list[str]) -> Path:
    if VECTORS in needs and not data.vectors:
        raise InputError(
            "this system needs word vectors. Give --vectors a fastText file or en_core_web_lg."
        )
    needs = [*data.features, *needs]
    if data.vectors and "regions" in data.features:
        needs.append(f"{CCA}pool5")
    given = data.model_dump(exclude_defaults=True)
    usual = {"source_lang": "en", "target_lang": lang, "destdir": out / _databin_name(data)}
    usual["min_count"] = 1 if data.bpe or data.pretrained else 2
    for_prepare = {name: given.pop(name) for name in PrepareSettings.model_fields if name in given}
    given.pop("vectors", None)
    prepare, extract = PrepareSettings.checked(usual | for_prepare), ExtractSettings.checked(given)
    return _make(DataPlan(prepare, data.vectors, DetectSettings(), extract), needs)


def _make(plan: DataPlan, needs: list[str]) -> Path:
    """A data-bin is replaced only if a pipeline made it, and not the user."""
    path = plan.prepare.destdir
    origin = DataBin.open(path).manifest.origin if is_databin(path) else None
    # The scripts of version 1 left a file of their own.
    if (origin and "--update" in origin.settings) or (path / FOLDER / "prepared-from.txt").exists():
        plan = replace(plan, prepare=plan.prepare.but(overwrite=True))
    make_data(plan, dict.fromkeys(needs), HUMAN, path.parent)
    return path
