"""Trains one system and translates with it. Run again, it goes on where it stopped."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairseq_mmt.common.checkpoints import last_epochs
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import file_fingerprint, fingerprint, read_lines, write_lines
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.steps.settings import as_flag
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.input_arrays import USUAL_LABELS, VECTORS
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet, serving_links
from fairseq_mmt.databin.stored.manifest import CcaEntry, VectorsEntry
from fairseq_mmt.databin.stored.splits import FURTHER_VALID
from fairseq_mmt.databin.stored.terms import REFERENCES
from fairseq_mmt.research.experiments import run_record
from fairseq_mmt.research.experiments.commands import run_command, user_dir
from fairseq_mmt.research.experiments.outputs import features_identity, split_identity
from fairseq_mmt.research.experiments.provenance import commit, hardware, precision
from fairseq_mmt.research.experiments.recipes import Recipe
from fairseq_mmt.research.experiments.run_record import DATA, RECORD, RunRecord
from fairseq_mmt.research.experiments.schedule import (
    Schedule,
    released_updates,
    schedule_of,
    whole_number,
)
from fairseq_mmt.research.experiments.systems import System
from fairseq_mmt.research.experiments.trained import MODEL
from fairseq_mmt.research.metrics.outputs import read_output

_START = "the model that it starts from"
# What ``--log-format simple`` writes at the end of an epoch.
_EPOCH_LOG = re.compile(r"\| train \| epoch (\d+) .*\| train_wall ([\d.]+)")


@dataclass(frozen=True)
class Run:
    databin: DataBin
    system: System
    recipe: Recipe
    folder: Path
    seed: int = 1
    link_set: str = HUMAN
    select_by: str = "bleu"
    gpus: int = 1
    extra_flags: Sequence[str] = ()
    start: Path | None = None  # a text-only checkpoint to fine-tune

    def complete(self, splits: Sequence[str]) -> RunRecord:
        """Leaves ``model.pt``, and for each split a text file of translations."""
        for split in splits:
            self.databin.split_entry(split)
        user_flags = _by_name(self.extra_flags)
        if self.recipe.is_grounded and not (self.start or "--finetune-from-model" in user_flags):
            raise InputError(
                "this recipe fine-tunes the text-only model that made the pairs. Name it with "
                "--train-flags='--finetune-from-model MODEL'."
            )
        schedule = schedule_of(self.databin, self.recipe, user_flags, self.gpus)
        flags = self._training_flags(schedule.updates)
        origins = self._origins(flags)
        released = self._training_flags(released_updates(self.databin, self.recipe, user_flags))
        if released != flags and self._is_finished(self._origins(released)):
            origins = self._origins(released)
            warn(
                f"{self.folder} was trained by an earlier release, whose learning rate did not "
                "reach zero with the last update. To train it properly, choose another folder"
            )
        with run_record.claimed(self.folder, *origins) as record:
            if (self.folder / MODEL).exists():
                print(f"{self.folder} is trained already")
            else:
                self._train(flags, schedule, record)
            for split in splits:
                # add-split may have replaced the files of the links in the meantime.
                replace(self, databin=DataBin.open(self.databin.path))._generate(split, record)
        return record

    def output(self, split: str) -> Path:
        return self.folder / f"{split}.{self.databin.target_lang}"

    def minutes(self) -> float:
        """The minutes spent on updates. An epoch that was repeated counts once."""
        ends = map(_EPOCH_LOG.search, read_lines(self.folder / "train.log"))
        return sum({match[1]: float(match[2]) for match in ends if match}.values()) / 60

    def _origins(self, flags: Sequence[str]) -> list[Origin]:
        """The run's origin in today's form, and in that of version 1 of the record."""
        start = {_START: file_fingerprint(self.start)} if self.start else {}
        return [
            Origin(settings={**_by_name(flags)}, inputs={DATA: self._data_identity(needs), **start})
            for needs in (self._needs(self.extra_flags), self._needs())
        ]

    def _is_finished(self, origins: Sequence[Origin]) -> bool:
        record = run_record.read_record(self.folder)
        return bool(record and record.origin in origins and (self.folder / MODEL).exists())

    def _plugin_flags(self) -> list[object]:
        package = self.system.user_dir or user_dir()
        return [self.databin.path, "--user-dir", package, "--task", "multimodal_translation"]

    def _needs(self, flags: Sequence[str] = ()) -> list[str]:
        """What the system reads with these flags. Version 1 of the record ignored the flags."""
        needs = self.system.needs(self.recipe.backbone, flags)
        return [need for need in needs if need != USUAL_LABELS]  # the links decide those

    def _training_flags(self, updates: int) -> list[str]:
        recipe, user_flags = self.recipe, _by_name(self.extra_flags)
        epochs = whole_number(user_flags, "--max-epoch", recipe.epochs)
        batch_size = whole_number(user_flags, "--batch-size", recipe.batch_size)
        flags = [
            f"--arch {recipe.backbone}{self.system.suffix} {self.system.flags}",
            f"--criterion grounded_cross_entropy --optimizer torch_adam {recipe.flags}",
            f"--max-epoch {epochs} --batch-size {batch_size} --seed {self.seed}",
        ]
        if self.link_set != HUMAN:
            flags.append(f"--link-set {self.link_set}")
        if recipe.warmup is not None:
            if recipe.updates:
                flags.append(f"--max-update {updates}")
            flags.append(f"--lr-scheduler polynomial_decay --total-num-update {updates}")
            flags.append(f"--warmup-updates {int(recipe.warmup * updates)}")
        if not recipe.averaged:
            flags.append(f"--eval-{self.select_by} --best-checkpoint-metric {self.select_by}")
            flags.append("""--maximize-best-checkpoint-metric --eval-bleu-args '{"beam":6}'""")
        by_name = _by_name([*shlex.split(" ".join(flags)), *self.extra_flags])
        return [word for pair in by_name.items() for word in pair if word]

    def _data_identity(self, needs: Sequence[str]) -> str:
        """A fingerprint of what training reads. Features for other systems do not change it."""
        databin, links = self.databin, LinkSet(self.databin, self.link_set)
        prefixes = ("dict.", "train.", "valid.", f"{FOLDER}/train/", f"{FOLDER}/valid/")
        files = {n: f for n, f in databin.manifest.files.items() if n.startswith(prefixes)}
        parts: list[object] = [files, links.split("train").fingerprint]
        for need in needs:
            entry: VectorsEntry | CcaEntry | None = databin.manifest.vectors
            if need != VECTORS:
                entry = databin.manifest.cca.get(f"{need}.{self.link_set}")
            parts.append(
                entry.fingerprint
                if entry
                else features_identity(databin, self.link_set, need, "train", REFERENCES)
            )
        return fingerprint(parts)

    def _train(self, flags: list[str], schedule: Schedule, record: RunRecord) -> None:
        checkpoints = self.folder / "checkpoints"
        if (checkpoints / "checkpoint_last.pt").exists():
            print(f"{self.folder} resumes from its last checkpoint")
        at = flags.index("--batch-size") + 1
        if int(flags[at]) % self.gpus:
            raise InputError(
                f"a batch of {flags[at]} cannot be split evenly over {self.gpus} GPUs."
            )
        flags = [*flags[:at], str(int(flags[at]) // self.gpus), *flags[at + 1 :]]
        flags += ["--distributed-world-size", str(self.gpus)]
        if self.gpus > 1:
            flags.append("--load-checkpoint-on-all-dp-ranks")
        if self.start:
            flags += ["--finetune-from-model", str(self.start)]
        averaged = self.recipe.averaged
        keep = ["--keep-last-epochs", str(averaged)] if averaged > 1 else ["--no-epoch-checkpoints"]
        flags += [*keep, "--num-workers", "0", "--log-format", "simple"]
        flags += ["--save-dir", str(checkpoints)]
        if any(re.match(FURTHER_VALID, split) for split in self.databin.splits):
            flags.append("--ignore-unused-valid-subsets")
        log = self.folder / "train.log"
        if not record.trained:
            code = commit()
            shown = " | train_inner | " if "--disable-validation" in flags else " | valid | "
            run_command(["fairseq-train", *self._plugin_flags(), *flags], log, shown)
            # Or a run that patience has ended would train one more epoch.
            record.trained, record.commit, record.hardware = True, code, hardware()
            record.precision = precision(_by_name(flags))
            record.write(self.folder / RECORD)
        inputs: list[object] = [checkpoints / f"checkpoint_{'last' if averaged else 'best'}.pt"]
        if averaged > 1:
            # An epoch that --max-update has cut short has no checkpoint but the last.
            inputs = inputs if schedule.ends_inside_epoch else []
            count = min(averaged - len(inputs), schedule.whole_epochs)
            inputs = [*(last_epochs(checkpoints, count) if count else ()), *inputs]
        run_command(["fairseq-mmt", "average", *inputs, "--output", self.folder / MODEL], log)

    def _generate(self, split: str, record: RunRecord) -> None:
        search = record.search or self.recipe.search  # a run keeps the one it began with
        batch_size = str(self.databin.manifest.decoding_batch)
        flags = ["--gen-subset", split, "--batch-size", batch_size]
        for name, value in search.items():
            flags += [as_flag(name), str(value)]
        if self.databin.manifest.subwords and not self.databin.manifest.cased:
            flags += ["--post-process", self.databin.manifest.subwords]
        if hidden := _by_name(self.extra_flags).get("--hide-words"):
            flags += ["--hide-words", hidden]
        sentences = fingerprint(self._split_identity(split, self._needs(self.extra_flags)))
        origin = Origin(settings={**_by_name(flags)}, inputs={DATA: sentences})
        in_version_1 = fingerprint(flags, self._split_identity(split, self._needs()))
        if record.outputs.get(split) in (origin, in_version_1) and self.output(split).exists():
            return
        log = self.folder / f"generate-{split}.txt"
        log.unlink(missing_ok=True)
        model = ["--path", self.folder / MODEL, "--num-workers", "0"]
        run_command(["fairseq-generate", *self._plugin_flags(), *model, *flags], log)
        count = self.databin.split_entry(split).sentences
        write_lines(self.output(split), read_output(log, count, split).lines)
        record.outputs[split], record.search = origin, search
        record.write(self.folder / RECORD)

    def _split_identity(self, split: str, needs: Sequence[str]) -> list[object]:
        reads = needs or self.link_set != HUMAN
        link_set = serving_links(self.databin, self.link_set, [split]) if reads else HUMAN
        return split_identity(self.databin, link_set, split, needs)


def _by_name(words: Sequence[str]) -> dict[str, str]:
    """Each flag with its value, or with the empty string. A later one replaces an earlier."""
    flags: dict[str, str] = {}
    name = None
    for word in words:
        if word.startswith("--"):
            name, _, flags[word.partition("=")[0]] = word.partition("=")
        elif name is None or flags[name]:
            raise InputError(
                f'"{word}" follows no flag. Give flags of fairseq-train, like --lr 1e-3.'
            )
        else:
            flags[name] = word
    return flags
