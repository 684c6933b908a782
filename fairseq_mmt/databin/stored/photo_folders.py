"""Finds the photographs of a data-bin's splits."""

from collections.abc import Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError, first_few
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.photographs import replaced_photographs
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.vision.folders import PhotoFolders


class SplitPhotos(PhotoFolders):
    @classmethod
    def of(cls, databin: DataBin, named: Sequence[Path], required: bool = True) -> "SplitPhotos":
        """The ``named`` folders, or else those that the data-bin remembers."""
        folders = named or [Path(folder) for folder in databin.manifest.image_folders]
        if required and not folders:
            raise InputError("the photographs are needed. Name their folder with --images.")
        return cls(folders)

    @classmethod
    def extended(cls, databin: DataBin, named: Sequence[Path], split: str) -> "SplitPhotos":
        """The data-bin's folders, with new ones that are ``named`` for ``split``."""
        cls(named)  # refuses what is no folder
        folders = [*databin.present_image_folders(), *map(Path.resolve, named)]
        photos = cls([*dict.fromkeys(folders)])
        for other in databin.splits:  # a new folder may hold another picture under a name in use
            if other != split:
                photos.of_split(databin, other)
        return photos

    def of_split(self, databin: DataBin, split: str) -> dict[str, Path]:
        names = filter(None, StoredSplit(databin, split).images)
        return {name: path for name in names if (path := self.find(name))}

    def require_unchanged(self, databin: DataBin, split: str) -> None:
        for paths, command in replaced_photographs(databin, split, self.find):
            raise InputError(
                f"{len(paths):,} of the photographs of {split} changed after they were read "
                f"({first_few(paths)}), so results would be those of the old ones. Put them back, "
                f"or run again, with the same flags: {command}"
            )
