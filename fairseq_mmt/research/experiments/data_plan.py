"""The commands that turn a corpus into a data-bin with all that a system reads.

Each records its origin in the data-bin, and runs again only when that origin has changed.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_mmt.common.locks import in_turn
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.corpora.choice_split import items_of_split
from fairseq_mmt.databin.steps.settings import (
    CcaSettings,
    ChoicesSettings,
    DetectSettings,
    ExtractSettings,
    PairsSettings,
    PrepareSettings,
    vectors_origin,
)
from fairseq_mmt.databin.stored.databin import DataBin, is_databin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.input_arrays import TERMS, cca_visuals, feature_kinds
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.databin.stored.manifest import Manifest, Part
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.research.experiments.commands import run_command
from fairseq_mmt.research.experiments.recipes import PAIRS_RECIPE
from fairseq_mmt.research.experiments.trained import MODEL

CHOICE_SPLIT = "choices"


@dataclass(frozen=True)
class PairsPlan:
    """A second data-bin, beside that of ``prepare``, whose targets use the describers' words."""

    descriptions: Path
    items: Path | None  # of the choice score. None: those that ``choices`` writes


@dataclass(frozen=True)
class DataPlan:
    prepare: PrepareSettings
    vectors: str | None
    extract: ExtractSettings
    pairs: PairsPlan | None = None
    detect: DetectSettings = field(default_factory=DetectSettings)
    needs: Sequence[str] = ()  # what is made even if no system reads it
    # In a grid with many data-bins, its folder. They share its lock, and each has a log.
    grid_folder: Path | None = None

    @property
    def databin(self) -> Path:
        """The data-bin that systems are trained on."""
        real = self.prepare.destdir
        return real.with_name(f"{real.name}-descriptions") if self.pairs else real

    @property
    def text_model(self) -> Path | None:
        """The checkpoint that made the pairs."""
        folder = self.prepare.destdir.with_name(f"text_only-{PAIRS_RECIPE}-seed1")
        return folder / MODEL if self.pairs else None


def make_data(plan: DataPlan, needs: Collection[str] = (), link_set: str = HUMAN) -> None:
    """Runs the commands whose results are missing or outdated. ``needs`` are the systems'."""
    log = plan.databin.with_name("data.log") if plan.grid_folder else None
    with in_turn(plan.grid_folder or plan.databin.parent, "preparation"):
        for words in _outdated_steps(plan, dict.fromkeys([*plan.needs, *needs]), link_set):
            run_command(["fairseq-mmt", *words], log, "")


def _outdated_steps(
    plan: DataPlan, needs: Collection[str], link_set: str
) -> Iterator[list[object]]:
    """Yields each command's words. A step is judged only after those before it have run."""
    path, prepare = plan.databin, plan.prepare.but(update=True)

    def now() -> DataBin:
        return DataBin.open(path)

    if _is_outdated(_manifest(prepare.destdir), prepare.origin()):
        yield ["prepare", *prepare.words()]
    if plan.pairs and plan.text_model:
        yield from _pairs_steps(plan, plan.pairs, plan.text_model)
    if plan.vectors and _is_outdated(now().manifest.vectors, vectors_origin(plan.vectors)):
        yield ["vectors", path, plan.vectors]
    if link_set != HUMAN:
        detect = plan.detect.but(link_set=link_set)
        if _is_outdated(now().manifest.links.get(link_set), detect.origin(now())):
            yield ["detect", path, *detect.words()]
    by_link_set: dict[str, list[str]] = {}  # one pass over the photographs serves several kinds
    for name in feature_kinds(needs):
        kind = FeatureKind(name, link_set if name == "regions" else HUMAN)
        origin = plan.extract.but(link_set=kind.link_set).origin(now(), kind)
        if _is_outdated(now().manifest.features.get(kind.key), origin):
            by_link_set.setdefault(kind.link_set, []).append(name)
    for links, names in by_link_set.items():
        yield ["extract", path, *plan.extract.but(features=names, link_set=links).words()]
    for visual in cca_visuals(needs):
        cca = CcaSettings().but(visual=visual, link_set=link_set)
        if _is_outdated(now().manifest.cca.get(cca.kind.key), cca.origin(now())):
            yield ["cca", path, *cca.words()]
    if TERMS in needs:
        yield ["terms", path]  # which itself passes over the splits that have theirs


def _pairs_steps(plan: DataPlan, pairs: PairsPlan, model: Path) -> Iterator[list[object]]:
    real, entities = plan.prepare.destdir, plan.prepare.entities
    items_file = real.with_name("choices.jsonl")
    described = {"descriptions": pairs.descriptions, "entities": entities}
    choices = ChoicesSettings.checked(described | {"write_items": items_file})
    databin = DataBin.open(real)
    if _is_outdated(databin.manifest.choices, choices.origin(databin)) or not items_file.exists():
        yield ["choices", real, *choices.words()]
    items = items_of_split(
        pairs.items or items_file, "test"
    )  # a fault is found before the training
    # It resumes, and trains again only if it must.
    yield ["run", real, "--system", "text_only", "--recipe", PAIRS_RECIPE, "--out", model.parent]
    places = {"path": model.parent, "destdir": plan.databin, "choices": pairs.items}
    making = PairsSettings.checked(described | places | {"overwrite": True})
    if _is_outdated(_manifest(plan.databin), making.origin(DataBin.open(real))):
        yield ["pairs", real, *making.words()]
    databin = DataBin.open(plan.databin)
    if CHOICE_SPLIT not in databin.splits or StoredSplit(databin, CHOICE_SPLIT).items != items:
        words = ["--choices", pairs.items or items_file, "--replace", "--allow-missing-images"]
        words += ["--entities", entities] if entities else []
        words += ["--cache", plan.extract.cache] if plan.extract.cache else []
        yield ["add-split", plan.databin, CHOICE_SPLIT, *words]


def _manifest(path: Path) -> Manifest | None:
    return DataBin.open(path).manifest if is_databin(path) else None


def _is_outdated(made: Manifest | Part | None, now: Origin) -> bool:
    if made is None or made.origin is None:
        return True
    if changes := made.origin.changes(now):
        print(f"The next step runs again, as {'; '.join(changes)}.")
    return bool(changes)
