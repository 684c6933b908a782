"""The one way from a corpus to a data-bin that serves a system, for grids and scripts alike.

Each command records its origin in the data-bin. One runs again only when that origin has changed.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fairseq_mmt.corpus.databin import DataBin, is_databin
from fairseq_mmt.corpus.features import FeatureKind
from fairseq_mmt.corpus.input_arrays import TERMS, cca_visuals, feature_kinds
from fairseq_mmt.corpus.links import HUMAN
from fairseq_mmt.corpus.manifest import Manifest, Part
from fairseq_mmt.experiments.commands import run_command
from fairseq_mmt.preparation.settings import (
    CcaSettings,
    DetectSettings,
    ExtractSettings,
    PrepareSettings,
    vectors_origin,
)
from fairseq_mmt.support.locks import in_turn
from fairseq_mmt.support.origins import Origin


@dataclass(frozen=True)
class DataPlan:
    prepare: PrepareSettings
    vectors: str | None
    detect: DetectSettings
    extract: ExtractSettings


def make_data(
    plan: DataPlan, needs: Collection[str], link_set: str, shared: Path, log: Path | None = None
) -> None:
    """``needs`` are a method's. Jobs with one data-bin or cache name one ``shared`` folder."""
    with in_turn(shared, "preparation"):
        for words in _outdated_steps(plan, needs, link_set):
            run_command(["fairseq-mmt", *words], log, "")


def _outdated_steps(
    plan: DataPlan, needs: Collection[str], link_set: str
) -> Iterator[list[object]]:
    """Each step is judged only after those before it have run."""
    path, prepare = plan.prepare.destdir, plan.prepare.but(update=True)

    def now() -> DataBin:
        return DataBin.open(path)

    if not is_databin(path) or _is_outdated(now().manifest, prepare.origin()):
        yield ["prepare", *prepare.words()]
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


def _is_outdated(made: Manifest | Part | None, now: Origin) -> bool:
    if made is None or made.origin is None:
        return True
    if changes := made.origin.changes(now):
        print(f"The next step runs again, as {'; '.join(changes)}.")
    return bool(changes)
