"""A grid of runs, each with its data, system, recipe and seed, and how a file describes one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import TypeVar, get_origin

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.settings import (
    DetectSettings,
    ExtractSettings,
    PrepareSettings,
    StepSettings,
    as_flag,
)
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.input_arrays import VECTORS
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.research.experiments import grid_file
from fairseq_mmt.research.experiments.data_plan import CHOICE_SPLIT, DataPlan, PairsPlan, make_data
from fairseq_mmt.research.experiments.grid_file import Flags, GridFile, RunsSection, Scoring
from fairseq_mmt.research.experiments.recipes import find_recipe
from fairseq_mmt.research.experiments.run import Run
from fairseq_mmt.research.experiments.run_record import RunRecord
from fairseq_mmt.research.experiments.systems import System, find_system

MAX_RUNS = 10_000
_TOO_MANY = f"there are over {MAX_RUNS:,} runs, which is the limit."
_S = TypeVar("_S", bound=StepSettings)


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    plan: DataPlan
    system: System
    seed: int
    recipe: str
    train_flags: Sequence[str]
    links: str = HUMAN
    select_by: str = "bleu"
    # The names of its data set and language. A grid with only one data-bin needs none.
    data: str = ""
    lang: str = ""

    @property
    def system_name(self) -> str:
        return self.system.name if self.links == HUMAN else f"{self.system.name}_{self.links}"

    @property
    def table(self) -> str:
        return f"{self.data}-{self.lang}" if self.data else ""

    @property
    def databin(self) -> Path:
        return self.plan.databin

    @property
    def needs(self) -> tuple[str, ...]:
        return self.system.needs(find_recipe(self.recipe).backbone, self.train_flags)

    @property
    def name(self) -> str:
        return f"{self.system_name}-{self.recipe}-seed{self.seed}"

    def __str__(self) -> str:
        return f"{self.table}/{self.name}"


@dataclass(frozen=True)
class Grid:
    out: Path
    plans: Sequence[DataPlan]  # one for each data-bin
    cells: Sequence[Cell]
    scoring: Scoring = field(default_factory=Scoring)

    @property
    def results(self) -> Path:
        return Path(self.scoring.results or self.out / "results.csv")

    def only(self, cell: Cell) -> "Grid":
        return replace(self, plans=[cell.plan], cells=[cell])

    def folder(self, cell: Cell) -> Path:
        return self.out / cell.table / cell.name

    def splits(self, cell: Cell) -> list[str]:
        return [self.scoring.split, CHOICE_SPLIT] if cell.plan.pairs else [self.scoring.split]

    def make_data(self) -> None:
        """Gives each data-bin all that its runs read, with one pass over the photographs."""
        for plan in self.plans:
            cells = [cell for cell in self.cells if cell.databin == plan.databin]
            for links in dict.fromkeys(cell.links for cell in cells) or [HUMAN]:
                make_data(plan, [n for c in cells if c.links == links for n in c.needs], links)

    def run(self, cell: Cell, gpus: int = 1) -> Run:
        databin, recipe = DataBin.open(cell.databin), find_recipe(cell.recipe)
        start = cell.plan.text_model if recipe.is_grounded else None
        training = cell.seed, cell.links, cell.select_by, gpus, cell.train_flags, start
        return Run(databin, cell.system, recipe, self.folder(cell), *training)

    def train(self, cell: Cell, gpus: int = 1) -> RunRecord:
        """Trains the cell's model and translates its test sets, unless that is done already."""
        return self.run(cell, gpus).complete(self.splits(cell))


def read_grid(path: Path) -> Grid:
    file = grid_file.read_grid_file(path)
    cells: dict[str, Cell] = {}
    try:
        for cell in (cell for entry in file.runs for cell in _cells(file, entry)):
            if cells.setdefault(str(cell), cell) != cell:
                raise InputError(
                    f"{cell} is listed twice, with other train_flags or select_by. Keep one."
                )
            if len(cells) > MAX_RUNS:
                raise InputError(_TOO_MANY)
            if not cell.plan.vectors and VECTORS in cell.needs:
                raise InputError(f"{cell} needs word vectors. Give data {cell.data} vectors.")
        if not cells:
            raise InputError("there is no run. List systems, langs and seeds under runs.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    plans = {cell.table: cell.plan for cell in cells.values()}
    return Grid(Path(file.out), list(plans.values()), list(cells.values()), file)


def _cells(file: GridFile, entry: RunsSection) -> list[Cell]:
    if entry.data not in file.data:
        raise InputError(
            f'runs names the data "{entry.data}", but there is {", ".join(file.data)}.'
        )
    if len(entry.systems) * len(entry.langs) * len(entry.seeds) > MAX_RUNS:
        raise InputError(_TOO_MANY)
    if find_recipe(entry.recipe).is_grounded and not file.data[entry.data].descriptions:
        raise InputError(
            f"the recipe {entry.recipe} needs descriptions. Give data {entry.data} some."
        )
    user_dir = Path(entry.user_dir) if entry.user_dir else None
    systems = [find_system(name, user_dir) for name in entry.systems]
    plans = {lang: _plan(file, entry.data, lang) for lang in map(str.lower, entry.langs)}
    flags = [w for flag, values in _by_flag(entry.train_flags).items() for w in (flag, *values)]
    training = entry.recipe, flags, entry.links, entry.select_by or file.select_by
    return [
        Cell(plans[lang], system, seed, *training, entry.data, lang)
        for seed, lang, system in product(entry.seeds, plans, systems)
    ]


def _plan(file: GridFile, name: str, lang: str) -> DataPlan:
    data, out = file.data[name], Path(file.out)
    langs = {"source-lang": [file.source_lang], "target-lang": [lang]}
    place = {"destdir": [str(out / f"{name}-{lang}" / "data-bin")], "overwrite": ["true"]}
    cache = {"cache": [str(out / "cache")]}
    if data.choices and not data.descriptions:
        raise InputError(f"the choices of data {name} go with descriptions. Give it those too.")
    items = Path(data.choices) if data.choices else None
    return DataPlan(
        _settings(PrepareSettings, langs | data.prepare | place, f"prepare of data {name}"),
        data.vectors or None,
        _settings(ExtractSettings, data.extract | cache, f"extract of data {name}"),
        PairsPlan(Path(data.descriptions), items) if data.descriptions else None,
        _settings(DetectSettings, data.detect | cache, f"detect of data {name}"),
        grid_folder=out,
    )


def _by_flag(written: Flags) -> Mapping[str, list[str]]:
    """``{min_count: 2, tokenize: true}`` gives ``--min-count 2``, and ``--tokenize`` alone."""
    flags = {}
    for key, values in written.items():
        switch = values[0].lower() if len(values) == 1 else None
        if switch != "false":
            flags[as_flag(key)] = [] if switch == "true" else values
    return flags


def _settings(kind: type[_S], written: Flags, name: str) -> _S:
    lists = {
        info.alias for info in kind.model_fields.values() if get_origin(info.annotation) is list
    }
    flags = {
        flag: values if flag in lists or len(values) > 1 else values[0] if values else True
        for flag, values in _by_flag(written).items()
    }
    try:
        return kind.checked(flags, "it")
    except InputError as error:
        raise InputError(f"in {name}, {error}") from None
