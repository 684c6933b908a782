"""The config file of an experiment: its data, and the runs that it asks for."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from fairseq_mmt.corpus.links import HUMAN
from fairseq_mmt.experiments.recipes import find_recipe
from fairseq_mmt.experiments.systems import System, find_system
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import read_text
from fairseq_mmt.support.versions import check_version

GRID_VERSION = 1
MAX_RUNS = 10_000
AUTOMATIC = "auto"
_MAX_CHARACTERS = 100_000

# Each key with its type and its default. None means that it must be given.
_Keys = Mapping[str, tuple[type, Any]]
_TOP: _Keys = {
    "format_version": (int, GRID_VERSION),
    "out": (str, None),
    "results": (str, ""),
    "source_lang": (str, "en"),
    "split": (str, "test"),
    "select_by": (str, "bleu"),
    "meteor": (bool, False),
    "lta": (dict, {}),
    "shuffles": (int, 5),
    "data": (dict, None),
    "runs": (list, None),
}
_DATA: _Keys = {
    "prepare": (dict, None),
    "vectors": (str, ""),
    "detect": (dict, {}),
    "extract": (dict, {}),
}
_RUNS: _Keys = {
    "data": (str, None),
    "systems": (list, None),
    "langs": (list, None),
    "seeds": (list, [1]),
    "recipe": (str, "fast"),
    "links": (str, HUMAN),
    "train_flags": (dict, {}),
}


@dataclass(frozen=True)
class Data:
    """How a data-bin is made: the flags of each step, as words."""

    name: str
    prepare: Sequence[str]
    vectors: str
    detect: Sequence[str]
    extract: Sequence[str]


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    data: Data
    system: System
    lang: str
    seed: int
    recipe: str
    links: str
    train_flags: Sequence[str]

    @property
    def system_name(self) -> str:
        return self.system.name if self.links == HUMAN else f"{self.system.name}_{self.links}"

    @property
    def table(self) -> str:
        return f"{self.data.name}-{self.lang}"

    def __str__(self) -> str:
        return f"{self.table}/{self.system_name}-{self.recipe}-seed{self.seed}"


@dataclass(frozen=True)
class Grid:
    out: Path
    results: Path
    source_lang: str
    split: str
    select_by: str
    meteor: bool
    lta: Mapping[str, Path]
    shuffles: int
    cells: Sequence[Cell]

    def databin(self, cell: Cell) -> Path:
        return self.out / cell.table / "data-bin"

    def folder(self, cell: Cell) -> Path:
        return self.out / str(cell)


def read_grid(path: Path) -> Grid:
    text = read_text(path)
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{path} has over {_MAX_CHARACTERS:,} characters, which is the limit.")
    try:
        # Every value as text, so that the language "no" stays one.
        record = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{place}: this is not valid YAML. Check its indents.") from None
    if isinstance(record, dict) and "format_version" in record:
        check_version(_typed(record["format_version"], int, str(path)), GRID_VERSION, path)
    try:
        return _grid(record)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _grid(record: Any) -> Grid:
    top = _section(record, _TOP, "the file")
    if top["select_by"] not in ("bleu", "meteor") or not top["shuffles"]:
        raise InputError("select_by must be bleu or meteor, and shuffles at least 1.")
    data = {}
    for name, given in top["data"].items():
        own = _section(given, _DATA, f"data {name}")
        prepare, detect, extract = (_flags(own[step]) for step in ("prepare", "detect", "extract"))
        data[name] = Data(_name(name, "data"), prepare, own["vectors"], detect, extract)
    cells: dict[str, Cell] = {}
    for number, given in enumerate(top["runs"], 1):
        for cell in _cells(_section(given, _RUNS, f"entry {number} of runs"), data):
            if cells.setdefault(str(cell), cell) != cell:
                raise InputError(f"{cell} is listed twice, with other train_flags. Keep one.")
            if len(cells) > MAX_RUNS:
                raise InputError(f"there are over {MAX_RUNS:,} runs, which is the limit.")
    if not cells:
        raise InputError("there is no run. List systems, langs and seeds under runs.")
    out = Path(top["out"])
    return Grid(
        out=out,
        results=Path(top["results"] or out / "results.csv"),
        lta={lang: Path(_typed(file, str, "lta")) for lang, file in top["lta"].items()},
        cells=list(cells.values()),
        **{key: top[key] for key in ("source_lang", "split", "select_by", "meteor", "shuffles")},
    )


def _cells(entry: Mapping[str, Any], data: Mapping[str, Data]) -> list[Cell]:
    if entry["data"] not in data:
        raise InputError(f'runs names the data "{entry["data"]}", but there is {", ".join(data)}.')
    if entry["links"] not in (HUMAN, AUTOMATIC):
        raise InputError(f"links must be {HUMAN} or {AUTOMATIC}, but is {entry['links']}.")
    find_recipe(entry["recipe"])
    systems = [find_system(_typed(name, str, "a system")) for name in entry["systems"]]
    langs = [_name(lang, "a language").lower() for lang in entry["langs"]]
    seeds = [_typed(seed, int, "a seed") for seed in entry["seeds"]]
    if len(systems) * len(langs) * len(seeds) > MAX_RUNS:
        raise InputError(f"there are over {MAX_RUNS:,} runs, which is the limit.")
    own = data[entry["data"]]
    if not own.vectors and any("vectors" in system.needs for system in systems):
        raise InputError(f"the explicit systems need word vectors. Give data {own.name} vectors.")
    rest = entry["recipe"], entry["links"], _flags(entry["train_flags"])
    return [
        Cell(own, system, lang, seed, *rest)
        for seed, lang, system in product(seeds, langs, systems)
    ]


def _section(given: Any, keys: _Keys, name: str) -> dict[str, Any]:
    given = _typed(given, dict, name)
    if unknown := [key for key in given if key not in keys]:
        raise InputError(f'{name} has the key "{unknown[0]}". Its keys are {", ".join(keys)}.')
    if missing := [key for key in keys if keys[key][1] is None and key not in given]:
        raise InputError(f'{name} lacks the key "{missing[0]}".')
    return {
        key: _typed(given[key], kind, key) if key in given else default
        for key, (kind, default) in keys.items()
    }


def _typed(value: Any, kind: type, name: str) -> Any:
    if isinstance(value, str):
        if kind is int and re.fullmatch(r"[0-9]{1,9}", value):
            return int(value)
        if kind is bool and value.lower() in ("true", "false"):
            return value.lower() == "true"
        if kind is list:
            return [value]
        if kind is str:
            return _expanded(value)
    elif isinstance(value, kind):
        return value
    wanted = {int: "a whole number", bool: "true or false", str: "text", list: "a list"}
    raise InputError(f"{name} must be {wanted.get(kind, 'keys with values')}.")


def _expanded(text: str) -> str:
    for variable in re.findall(r"\$\{?(\w+)", text):
        if variable not in os.environ:
            raise InputError(f"the environment variable {variable} is not set. Set it.")
    return os.path.expanduser(os.path.expandvars(text))


def _name(value: Any, what: str) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"\w+", value, re.ASCII)):
        raise InputError(f'{what} must be named with letters, digits and "_".')
    return value


def _flags(given: Mapping[str, Any]) -> list[str]:
    """``{min-count: 2, tokenize: true}`` gives ``--min-count 2 --tokenize``."""
    words = []
    for flag, value in given.items():
        values = [_typed(each, str, flag) for each in _typed(value, list, flag)]
        switch = values[0].lower() if len(values) == 1 else None
        if switch != "false":
            words += [f"--{flag.lstrip('-').replace('_', '-')}", *values * (switch != "true")]
    return words
