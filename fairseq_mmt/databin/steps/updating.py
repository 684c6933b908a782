"""What ``prepare --update`` keeps of a data-bin: all of it, or at least the user's own splits."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.link_sets import write_link_set
from fairseq_mmt.databin.steps.split_storage import read_back, staged
from fairseq_mmt.databin.stored.databin import DataBin, contents_match
from fairseq_mmt.databin.stored.large_files import link_or_copy
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.photographs import photograph_records
from fairseq_mmt.databin.stored.splits import StoredSplit


class Update:
    """Compares the existing data-bin ``former`` with ``made``, which is to replace it."""

    def __init__(self, former: DataBin, made: DataBin) -> None:
        self._former, self._made = former, made
        # Of a cased data-bin, version 0.1.0 did not record which splits were added.
        self._added = [
            name
            for name, entry in former.manifest.splits.items()
            if former.was_added(name)
            or (entry.added_from is None and former.manifest.cased and name not in made.splits)
        ]
        self._folders = self._image_folders()

    def _image_folders(self) -> list[str]:
        """The new corpus's folders, and those former ones that the added splits still need."""
        folders = list(self._made.manifest.image_folders)
        names = {name for s in self._added for name in StoredSplit(self._former, s).images if name}
        for folder in dict.fromkeys([*folders, *self._former.manifest.image_folders]):
            if not Path(folder).is_dir():
                continue
            present = set(filter(SplitPhotos([Path(folder)]).find, names))
            names -= present
            if present and folder not in folders:
                folders.append(folder)
        return folders

    def notes(self) -> Iterator[str]:
        for name in self._added:
            if name in self._made.splits:
                command = self._former.command("add-split", f"{name} --remove")
                yield f"{name} stays as add-split made it. For the corpus's, first run: {command}"
            else:
                yield f"{name} was added by add-split, and is kept"

    def renewed(self) -> bool:
        """If ``former`` holds the same as ``made``, gives it the new origin and returns True."""
        try:
            if not self._is_same():
                return False
        except InputError:  # a damaged file
            return False
        made = self._made.manifest
        with self._former.updating() as manifest:
            manifest.origin, manifest.allow_missing_images = made.origin, made.allow_missing_images
            manifest.image_folders = self._folders
        return True

    def _is_same(self) -> bool:
        former, made = self._former, self._made
        splits = [name for name in made.splits if name not in self._added]
        if {*former.splits} != {*splits, *self._added}:
            return False
        if former.manifest.codec() != made.manifest.codec():
            return False
        if not all(
            former.split_entry(name).has_shape_of(made.split_entry(name)) for name in splits
        ):
            return False
        # add-split writes the spellings and the links of all splits anew, under other names.
        apart = made.manifest.files_of_parts() | {f for s in self._added for f in made.files_of(s)}
        files = {name: key for name, key in made.manifest.files.items() if name not in apart}
        if not all(contents_match(former.path / name, key) for name, key in files.items()):
            return False
        was, now = LinkSet(former, HUMAN), LinkSet(made, HUMAN)
        if was.entry.made_by != now.entry.made_by or not {*made.spellings} <= {*former.spellings}:
            return False
        return all(
            (was.labels == now.labels and was.split(s).fingerprint == now.split(s).fingerprint)
            or list(was.split(s)) == list(now.split(s))
            for s in splits
        )

    def carry_added_splits(self) -> None:
        """Copies the added splits to ``made``, in its subwords, with their links and features."""
        former, made = self._former, self._made
        if not self._added:
            return
        if (former.langs, former.manifest.tokenizer) != (made.langs, made.manifest.tokenizer):
            command = former.command("add-split", f"{self._added[0]} --remove")
            raise InputError(
                f"{former.path} has the added split {self._added[0]}, which does not fit the new "
                f"languages or tokenisation. Choose another folder, or first run: {command}"
            )
        for name in self._added:
            with staged(made, read_back(former, name)) as split:
                split.install(former.split_entry(name).added_from)
            for path in photograph_records(former, name):
                target = made.path / path.relative_to(former.path)
                target.parent.mkdir(exist_ok=True)
                shutil.copyfile(path, target)
        self._carry_parts(self._added)

    def _carry_parts(self, splits: Sequence[str]) -> None:
        """Copies links and features with no origin, so that a pipeline makes the other splits'."""
        former, made, links, features = self._former, self._made, {}, {}
        for name, entry in former.manifest.links.items():
            if name != HUMAN and (linked := [split for split in splits if split in entry.splits]):
                sentences = {split: list(LinkSet(former, name).split(split)) for split in linked}
                links[name] = write_link_set(made, name, sentences, entry.made_by)
        for key, stored in former.manifest.features.items():
            carried = {
                split: part
                for split, part in stored.splits.items()
                if split in splits and (former.path / part.values).is_file()
            }
            for part in carried.values():
                link_or_copy(former.path / part.values, made.path / part.values)
                made.write_array(part.rows, former.read_array(part.rows))
            if files := [file for part in carried.values() for file in (part.values, part.rows)]:
                changes = {"splits": carried, "files": files, "origin": None}
                features[key] = stored.model_copy(update=changes)
        with made.updating() as manifest:
            manifest.links |= links
            manifest.features, manifest.image_folders = features, self._folders
            for split in splits:
                manifest.splits[split].photographs = former.split_entry(split).photographs
