"""Decides what dropped files mean for a review: where they go, what they replace, what is read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from fairseq_mmt.captions.formats.columns import caseless
from fairseq_mmt.captions.formats.opening import WORKBOOKS
from fairseq_mmt.captions.server.review.contents import Contents, is_picture
from fairseq_mmt.captions.server.review.description import Choices
from fairseq_mmt.common.errors import InputError, first_few

_TOP = PurePosixPath(".")
Paths = Collection[PurePosixPath]


@dataclass
class Arrival:
    """What to do with dropped files. All paths are relative to the uploads."""

    choices: Choices  # how to read the review once the files are there
    places: dict[PurePosixPath, PurePosixPath] = field(default_factory=dict)  # by dropped name
    gone: list[PurePosixPath] = field(default_factory=list)  # which their folder no longer has
    remarks: list[str] = field(default_factory=list)
    question: str = ""  # that the user must answer under Files


class Reception:
    """Plans arrivals, from the uploads that are ``present`` and the pictures that are ``named``."""

    def __init__(self, present: Paths, named: Paths, choices: Choices) -> None:
        self._present, self._named, self._choices = {*present}, {*named}, choices
        self._folders = _folders_of(present)
        self._input = PurePosixPath(choices.input) if choices.input else None
        source = self._input or _TOP
        self._is_folder = bool(self._input) and source in self._folders
        self._beside = source if self._is_folder else source.parent
        self._images = PurePosixPath(choices.images) if choices.images else self._beside

    def arrival(self, names: Sequence[PurePosixPath]) -> Arrival:
        """Plans these dropped files. The name of one in a folder begins with that folder's."""
        arrival = Arrival(self._choices.model_copy())
        if not self._present:
            arrival.places = {name: name for name in names}
            return arrival
        loose = [name for name in names if len(name.parts) == 1]
        by_folder = defaultdict[str, list[PurePosixPath]](list)
        for name in names:
            if len(name.parts) > 1:
                by_folder[name.parts[0]].append(name)
        has_loose_table = bool(Contents.among(loose).tables)
        homes = [self._place_folder(arrival, held, has_loose_table) for held in by_folder.values()]
        self._place_loose(arrival, loose, {*homes})
        places = {*arrival.places.values()}
        if len(places) < len(arrival.places):
            raise InputError("two of these files would replace the same one. Drop them in turn.")
        arrival.gone = sorted(
            path for path in self._present - places if not {*path.parents}.isdisjoint(homes)
        )
        if arrival.gone:
            arrival.remarks.append(
                f"Removed, since the folder no longer has them: {first_few(arrival.gone)}."
            )
        is_renewed = any(map(is_picture, places)) if self._is_folder else self._input in places
        self._choose_input(arrival, places, is_renewed)
        return arrival

    def _place_folder(
        self, arrival: Arrival, names: Sequence[PurePosixPath], has_loose_table: bool
    ) -> PurePosixPath:
        """Enters where one dropped folder's files go, and returns where the folder goes."""
        folder = names[0].parts[0]
        home = self._known_folder(folder)
        new_home = self._beside if self._is_folder or has_loose_table else _TOP
        parent = home.parent if home else new_home
        arrival.places |= {name: parent / name for name in names}
        if not (home or has_loose_table or self._is_folder or Contents.among(names).tables):
            self._use_pictures(arrival, names)
        return parent / folder

    def _known_folder(self, name: str) -> PurePosixPath | None:
        """The folder of this name that was uploaded, or else the one that the input names."""
        if _TOP / name in self._folders:
            return _TOP / name
        for folders in (_folders_of(self._named & self._present), self._folders):
            if fitting := [folder for folder in folders if folder.name == name]:
                return _only(name, fitting)
        fitting = [folder for folder in _folders_of(self._named) if folder.name == name]
        return _only(name, fitting) if fitting else None

    def _use_pictures(self, arrival: Arrival, names: Sequence[PurePosixPath]) -> None:
        """Makes a new folder the pictures' folder, or else takes the missing pictures from it."""
        by_name = {caseless(path.relative_to(self._images)): path for path in self._named}
        supplies = defaultdict[PurePosixPath, dict[PurePosixPath, PurePosixPath]](dict)
        for name in names:
            for folder in name.parents:
                if picture := by_name.get(caseless(name.relative_to(folder))):
                    supplies[folder][picture] = name
        most = max(map(len, supplies.values()), default=0)
        best = [folder for folder, pictures in supplies.items() if len(pictures) == most]
        if not best:
            if self._named:
                example = min(self._named).relative_to(self._images)
                arrival.remarks.append(
                    f"No row names a picture in {names[0].parts[0]}. One names {example}."
                )
        elif len(best) > 1:
            arrival.question = f"The pictures may be those in {first_few(best)}. Choose a folder."
        elif self._named & self._present <= supplies[best[0]].keys():
            arrival.choices.images = str(best[0])
            arrival.remarks.append(f"The pictures are now taken from {best[0]}.")
        else:
            # Two folders may each have a 1.jpg, so a picture in use is never replaced on a guess.
            supplied = supplies[best[0]]
            arrival.places |= {name: to for to, name in supplied.items() if to not in self._present}
            if unused := [name for to, name in supplied.items() if to in self._present]:
                arrival.remarks.append(
                    f"Not used, since the review has pictures of these names: {first_few(unused)}. "
                    "To replace those, drop the files without their folder."
                )

    def _place_loose(self, arrival: Arrival, names: Paths, homes: set[PurePosixPath]) -> None:
        """Enters where single files go: each replaces its namesake, in whichever folder that is."""
        namesakes = defaultdict[str, list[PurePosixPath]](list)
        folders_by_stem = defaultdict[str, set[PurePosixPath]](set)
        missing = {caseless(path): path for path in sorted(self._named - self._present)}
        for path in [*self._present, *missing.values()]:
            if homes.isdisjoint(path.parents):
                namesakes[caseless(path.name)].append(path)
                folders_by_stem[caseless(path.stem)].add(path.parent)
        for name in names:
            fitting = namesakes[caseless(name)]
            fitting = [path for path in fitting if path.name == name.name] or fitting
            in_use = [path for path in fitting if path in self._named or path == self._input]
            twins = folders_by_stem[caseless(name.stem)]  # a picture and its caption's file
            if fitting:
                arrival.places[name] = _only(name.name, in_use or fitting)
            elif self._is_folder and len(twins) == 1:
                arrival.places[name] = next(iter(twins)) / name
            else:
                arrival.places[name] = (self._images if is_picture(name) else self._beside) / name

    def _choose_input(self, arrival: Arrival, places: Paths, is_renewed: bool) -> None:
        """Makes a dropped table the input, unless the present input was dropped with it."""
        contents = Contents.among({*self._present, *places} - {*arrival.gone})
        tables = [path for path in map(PurePosixPath, contents.tables) if path in places]
        choices = arrival.choices
        if choices.images not in contents.folders:
            choices.images = None
        if choices.input not in (*contents.inputs, *contents.folders):
            choices.input = None
        elif self._input and self._input.suffix.lower() != ".txt":  # a README is no newer table
            tables = [path for path in tables if path.suffix.lower() != ".txt"]
        if choices.input and is_renewed:
            tables = [path for path in tables if path not in self._present]
        if len(tables) == 1 and not (choices.input and is_renewed):
            self._take_table(arrival, tables[0], places, contents)
        elif tables and choices.input:
            arrival.question = (
                f"The captions are still read from {choices.input}. To read {first_few(tables)} "
                "in its place, choose it here."
            )

    def _take_table(
        self, arrival: Arrival, table: PurePosixPath, places: Paths, contents: Contents
    ) -> None:
        choices = arrival.choices
        choices.input = str(table)
        if table.suffix.lower() not in WORKBOOKS:
            choices.sheet = None
        if table.parent != self._beside:
            has_pictures = any(is_picture(p) and p.is_relative_to(table.parent) for p in places)
            stays = not has_pictures and str(self._images) in contents.folders
            choices.images = str(self._images) if stays else None
        arrival.remarks.append(f"The captions are now read from {table}.")


def _folders_of(paths: Iterable[PurePosixPath]) -> set[PurePosixPath]:
    parents = {path.parent for path in paths}
    return {folder for parent in parents for folder in (parent, *parent.parents)}


def _only(name: str, fitting: Sequence[PurePosixPath]) -> PurePosixPath:
    if len(fitting) > 1:
        raise InputError(
            f"{name} may be any of {first_few(sorted(fitting))}. Drop the folder that holds it."
        )
    return fitting[0]
