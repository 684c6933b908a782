"""A data-bin's choices: its open words, and what the describers of each photograph called them."""

from collections.abc import Sequence

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.records import Record
from fairseq_mmt.databin.stored.choice_lexicon import ABSENT, ChoiceLexicon, OpenWord
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.manifest import Part
from fairseq_mmt.databin.stored.splits import StoredSplit


class Choices(Record):
    lexicon: ChoiceLexicon
    # By picture of train and by open word, the number of the translation that describers used.
    labels: dict[str, dict[str, int]]

    def label(self, image: str | None, word: OpenWord) -> int | None:
        return self.labels.get(image or "", {}).get(word.word)

    def table(self, text: StoredSplit) -> np.ndarray:
        """(words, 2): the translation in each word's reference, and its label, or ABSENT."""
        table = np.full((len(text.words), 2), ABSENT, np.int16)
        lines = zip(text.word_offsets, text.sources, text.references, text.images, strict=False)
        for start, source, target, image in lines:
            for slot in self.lexicon.slots(source.split(), target.split()):
                label = self.label(image, slot.word)
                label = ABSENT if label is None else label
                table[start + slot.source_position] = slot.written, label
        return table


def write_choices(databin: DataBin, choices: Choices, origin: Origin) -> None:
    text = choices.model_dump_json()
    name = f"{FOLDER}/choices.{fingerprint(text)}.json"
    databin.write_text(name, text)
    with databin.updating() as manifest:
        manifest.choices = Part(files=[name], origin=origin)


def choices_files(databin: DataBin, needed_by: str) -> Sequence[str]:
    """The files of the choices. Their names hold a fingerprint of their contents."""
    if databin.manifest.choices is None:
        raise InputError(
            f"{needed_by} needs the words that describers chose, and {databin.path} has none. "
            f"Add them with: {databin.command('choices', '--descriptions PATH')}"
        )
    return databin.manifest.choices.files


def read_choices(databin: DataBin, needed_by: str) -> Choices:
    (name,) = choices_files(databin, needed_by)
    return Choices.model_validate_json(databin.checked(name).read_bytes())
