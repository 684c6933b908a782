"""The config file of an experiment. docs/research/multi30k.md describes its keys."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import yaml
from pydantic import AfterValidator, BeforeValidator, NonNegativeInt, PositiveInt

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import read_text
from fairseq_mmt.common.records import UsersRecord
from fairseq_mmt.common.versions import check_version

GRID_VERSION = 1
_MAX_CHARACTERS = 100_000


def _expanded(text: object) -> object:
    if not isinstance(text, str):
        return text
    for variable in re.findall(r"\$\{?(\w+)", text):
        if variable not in os.environ:
            raise ValueError(
                f"holds the environment variable {variable}, which is not set. Set it."
            )
    return os.path.expanduser(os.path.expandvars(text))


def _plain_name(text: str) -> str:
    if not re.fullmatch(r"\w+", text, re.ASCII):
        raise ValueError('must be named with letters, digits and "_".')
    return text


_T = TypeVar("_T")
_EXPANDED = BeforeValidator(_expanded)
_Text = Annotated[str, _EXPANDED]
_Name = Annotated[str, AfterValidator(_plain_name)]
_Several = Annotated[list[_T], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]
_Selector = Annotated[Literal["bleu", "meteor"], _EXPANDED]
# A command's flags, each with its values. "true" stands for a switch.
Flags = dict[str, _Several[_Text]]


class DataSection(UsersRecord):
    prepare: Flags
    vectors: _Text = ""
    detect: Flags = {}
    extract: Flags = {}
    descriptions: _Text = ""
    choices: _Text = ""


class RunsSection(UsersRecord):
    data: _Text
    systems: _Several[_Text]
    langs: _Several[_Name]
    seeds: _Several[NonNegativeInt] = [1]
    recipe: _Text = "fast"
    links: Annotated[Literal["human", "auto"], _EXPANDED] = "human"
    select_by: _Selector | None = None  # None leaves it to the file
    train_flags: Flags = {}
    user_dir: _Text = ""


class Scoring(UsersRecord):
    """The keys that say how finished runs are scored."""

    results: _Text = ""
    split: _Text = "test"
    meteor: bool = False
    lta: dict[str, _Text] = {}
    shuffles: PositiveInt = 5


class GridFile(Scoring):
    format_version: int = GRID_VERSION
    out: _Text
    source_lang: _Text = "en"
    select_by: _Selector = "bleu"
    data: dict[_Name, DataSection]
    runs: list[RunsSection]


def read_grid_file(path: Path) -> GridFile:
    text = read_text(path, composed=False)
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{path} has over {_MAX_CHARACTERS:,} characters, which is the limit.")
    try:
        # Every value as text, so that the language "no" stays one.
        written = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{place}: this is not valid YAML. Check its indents.") from None
    version = written.get("format_version") if isinstance(written, dict) else None
    if isinstance(version, str) and re.fullmatch(r"[0-9]{1,9}", version):
        check_version(int(version), GRID_VERSION, path)
    try:
        return GridFile.checked(written)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
