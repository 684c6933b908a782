"""Find the words that a photograph decides, and what its describers called them.

WordChoice learns from these labels, and pairs writes them into the training targets.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_mmt.cli import _options
from fairseq_mmt.databin.steps.settings import ChoicesSettings

if TYPE_CHECKING:
    from fairseq_mmt.databin.steps.choices.lexicon import Dictionary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    _options.add_descriptions(parser)
    parser.add_argument(
        "--dictionary",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="as for the ready translator, or none for the corpus's own translations alone",
    )
    parser.add_argument(
        "--write-items", type=Path, metavar="FILE", help="items for the choice score, of all splits"
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.common.files import write_lines
    from fairseq_mmt.databin.steps.choices.described import DescribedPictures
    from fairseq_mmt.databin.steps.choices.labels import add_choices, items_of, summary
    from fairseq_mmt.databin.stored.choice_items import item_lines
    from fairseq_mmt.databin.stored.databin import DataBin

    databin, settings = DataBin.open(args.data), ChoicesSettings.of(args)
    choices = add_choices(databin, settings, _dictionary(databin.langs, settings.dictionary))
    print(*summary(choices), sep="\n", flush=True)
    if settings.write_items:
        items = []
        for split in (name for name in databin.splits if not databin.was_added(name)):
            described = DescribedPictures(databin, split, settings.descriptions, settings.entities)
            items += (new := items_of(split, described, choices.lexicon))
            print(f"{split}: {len(new):,} items of {len({item.word for item in new}):,} words")
        write_lines(settings.write_items, item_lines(items))


def _dictionary(langs: tuple[str, str], names: list[str]) -> "Dictionary | None":
    from fairseq_mmt.captions.senses.parts import Parts
    from fairseq_mmt.captions.settings import NO_MODEL, ReadySettings

    if names == [NO_MODEL]:
        return None
    lexicon = Parts(ReadySettings.of(langs, {"dictionary": names or None})).lexicon
    return lambda word: (term.text for sense in lexicon.senses(word, word, False) for term in sense)
