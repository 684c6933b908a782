"""The runs that an experiment's config file asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from fairseq_mmt.research.experiments.data_plan import DataPlan, PairsPlan, make_data
from fairseq_mmt.research.experiments.grid_file import Flags, GridFile, RunsSection, read_grid_file
from fairseq_mmt.research.experiments.recipes import find_recipe
from fairseq_mmt.research.experiments.run import Run
from fairseq_mmt.research.experiments.systems import System, find_system

MAX_RUNS = 10_000
_TOO_MANY = f"there are over {MAX_RUNS:,} runs, which is the limit."
_S = TypeVar("_S", bound=StepSettings)


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    data: str
    plan: DataPlan
    system: System
    lang: str
    seed: int
    recipe: str
    links: str
    train_flags: Sequence[str]
    select_by: str = "bleu"

    @property
    def system_name(self) -> str:
        return self.system.name if self.links == HUMAN else f"{self.system.name}_{self.links}"

    @property
    def table(self) -> str:
        return f"{self.data}-{self.lang}"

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

    def run(self, folder: Path, gpus: int = 1) -> Run:
        chosen = self.system, find_recipe(self.recipe), folder, self.seed, self.links
        start = self.plan.text_model if find_recipe(self.recipe).is_grounded else None
        return Run(
            DataBin.open(self.databin), *chosen, self.select_by, gpus, self.train_flags, start
        )


@dataclass(frozen=True)
class Grid:
    file: GridFile
    cells: Sequence[Cell]

    @property
    def out(self) -> Path:
        return Path(self.file.out)

    @property
    def results(self) -> Path:
        return Path(self.file.results or self.out / "results.csv")

    def folder(self, cell: Cell) -> Path:
        return self.out / str(cell)

    def make_data(self, cell: Cell) -> None:
        # One lock for the grid, since its languages share the cache.
        make_data(cell.plan, cell.needs, cell.links, self.out, cell.databin.with_name("data.log"))


def read_grid(path: Path) -> Grid:
    file = read_grid_file(path)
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
    return Grid(file, list(cells.values()))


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
    training = entry.recipe, entry.links, flags, entry.select_by or file.select_by
    return [
        Cell(entry.data, plans[lang], system, lang, seed, *training)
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
        _settings(DetectSettings, data.detect | cache, f"detect of data {name}"),
        _settings(ExtractSettings, data.extract | cache, f"extract of data {name}"),
        PairsPlan(Path(data.descriptions), items) if data.descriptions else None,
    )


def _by_flag(given: Flags) -> Mapping[str, list[str]]:
    """``{min_count: 2, tokenize: true}`` gives ``--min-count 2``, and ``--tokenize`` alone."""
    flags = {}
    for key, values in given.items():
        switch = values[0].lower() if len(values) == 1 else None
        if switch != "false":
            flags[as_flag(key)] = [] if switch == "true" else values
    return flags


def _settings(kind: type[_S], given: Flags, name: str) -> _S:
    lists = {
        each.alias for each in kind.model_fields.values() if get_origin(each.annotation) is list
    }
    flags = {
        flag: values if flag in lists or len(values) > 1 else values[0] if values else True
        for flag, values in _by_flag(given).items()
    }
    try:
        return kind.checked(flags, "it")
    except InputError as error:
        raise InputError(f"in {name}, {error}") from None
