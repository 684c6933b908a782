"""A split from a file of items for the choice score."""

from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.corpora.multi30k import SPLIT_NAMES
from fairseq_mmt.databin.corpora.parallel_text import words_of
from fairseq_mmt.databin.stored.choice_items import ChoiceItem, read_items
from fairseq_mmt.databin.stored.splits import RawText, Split
from fairseq_mmt.text.codec import Tokenizer
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import tokenized


def items_of_split(path: Path, split: str) -> list[ChoiceItem]:
    all_items = read_items(path)

    def plain(name: str) -> str:
        return SPLIT_NAMES.get(name.strip().lower(), name.strip().lower())

    if not (items := [item for item in all_items if plain(item.split) == plain(split)]):
        known = ", ".join(dict.fromkeys(item.split for item in all_items))
        raise InputError(f'{path} has no item of "{split}", only of {known}. Check --items-of.')
    return items


def read_choice_split(name: str, path: Path, split: str, tokenizer: Tokenizer) -> Split:
    """A split with one sentence for each item of ``split``, and no references."""
    items = items_of_split(path, split)
    texts = [" ".join(unescape(item.sentence).split()) for item in items]
    sentences = []
    for number, (text, item) in enumerate(zip(texts, items, strict=True), 1):
        words = words_of(text, tokenizer, place := f"{path}, item {number} of {split}")
        linked = tokenized(item.linked(), tokenizer, place) if item.regions else None
        sentences.append(linked or Sentence(words, item.image))
    lines = range(1, len(items) + 1)
    return Split(name, sentences, None, lines, len(items), raw=RawText(texts), items=items)
