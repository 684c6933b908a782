"""Writes each system's translations, in files that ``--output-file`` can take again."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import write_lines
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
from fairseq_mmt.research.evaluation.report.findings import Findings


class TranslationFiles:
    def __init__(self, folder: Path, systems: Iterable[str], inputs: Sequence[Path]) -> None:
        self._folder, self._inputs = folder, inputs
        self._stems = {name: re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] for name in systems}
        owners: dict[str, str] = {}
        for name, stem in self._stems.items():
            if not stem or owners.setdefault(stem.casefold(), name) != name:
                raise InputError(
                    f'--write-outputs cannot make a file name of its own from "{name}". Give the '
                    "systems names that differ in their letters or digits."
                )
        folder.mkdir(parents=True, exist_ok=True)

    def paths(self, system: str, test: EvaluatedSet, runs: int) -> list[Path]:
        numbers = [f".run{number + 1}" for number in range(runs)] if runs > 1 else [""] * runs
        stem = f"{self._stems[system]}.{test.name}"
        return [self._folder / f"{stem}{number}.{test.langs[1]}" for number in numbers]

    def check(self, system: str, test: EvaluatedSet, runs: int, sources: Sequence[Path]) -> None:
        """Refuses to replace an input, except the system's ``sources``, which are left alone."""
        for at, path in enumerate(self.paths(system, test, runs)):
            if self._is_input(path) and not (sources and path.samefile(sources[at])):
                raise InputError(
                    f"--write-outputs would replace {path}, which is read. Name another folder."
                )

    def write(self, system: str, test: EvaluatedSet, runs: Sequence[Findings]) -> None:
        for path, run in zip(self.paths(system, test, len(runs)), runs, strict=True):
            if not self._is_input(path):
                write_lines(path, run.written or run.outputs)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(map(path.samefile, self._inputs))
