"""Contrastive pairs as CoMMuTE (Futeral et al. 2023) lays them out, in raw text."""

from pathlib import Path

from fairseq_mmt.common.errors import InputError, check_line_counts
from fairseq_mmt.common.files import plain_or_gzipped
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.corpora.multi30k import read_image_list
from fairseq_mmt.databin.corpora.own_corpus import read_pictures
from fairseq_mmt.databin.corpora.parallel_text import read_raw, read_targets, read_words
from fairseq_mmt.databin.stored.splits import RawText, Split
from fairseq_mmt.text.codec import Tokenizer
from fairseq_mmt.text.retokenizing import tokenized


def image_folders(folder: Path) -> list[Path]:
    """The folders of pictures in or beside a language pair's folder."""
    return [*filter(Path.is_dir, (folder / "images", folder.resolve().parent / "images"))]


def commute_folders(root: Path) -> dict[str, Path]:
    """The folders of pairs by name: ``root`` itself if it holds pairs, or else those in it."""
    if any(root.glob("incorrect.*")):
        return {root.resolve().name: root}
    return {path.parent.name: path.parent for path in sorted(root.glob("*/incorrect.*"))}


def commute_languages(folder: Path) -> tuple[str, str]:
    sources, targets = (
        {path.name.split(".")[1] for path in folder.glob(f"{name}.*")} - {"jsonl"}
        for name in ("src", "correct")
    )
    if len(sources) != 1 or len(targets) != 1:
        raise InputError(
            f"{folder} must hold src.LANG, correct.LANG and incorrect.LANG for one pair of "
            "languages, as CoMMuTE's en-de does."
        )
    return sources.pop(), targets.pop()


def read_commute(folder: Path, source_lang: str, target_lang: str) -> Split:
    """A ``src.jsonl``, which CoMMuTE itself lacks, gives boxes and links in place of img.order."""
    names = (f"src.{source_lang}", "src.jsonl", "img.order")
    source, pictures, order = (plain_or_gzipped(folder / name) for name in names)
    words = read_words(source)
    if pictures.exists():
        sentences = read_pictures(pictures, words, source)
    else:
        images = read_image_list(order)
        check_line_counts(order, len(images), source, len(words))
        sentences = [Sentence(*pair) for pair in zip(words, images, strict=True)]
    sentences = [
        tokenized(sentence, Tokenizer(source_lang), f"{source}, line {number}")
        for number, sentence in enumerate(sentences, 1)
    ]
    paths = [plain_or_gzipped(folder / f"{n}.{target_lang}") for n in ("correct", "incorrect")]
    right, wrong = (read_targets(p, Tokenizer(target_lang), source, len(words)) for p in paths)
    raw = RawText([*map(" ".join, words)], *map(read_raw, paths))
    return Split("commute", sentences, right, range(1, len(words) + 1), len(words), wrong, raw)
