"""Multi30K (Elliott et al. 2016), laid out as its repository is."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from fairseq_mmt.common.errors import InputError, check_line_counts, first_few
from fairseq_mmt.common.files import plain_or_gzipped, read_lines
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.corpora.entities import Entities
from fairseq_mmt.databin.corpora.parallel_text import read_raw, read_targets, read_words
from fairseq_mmt.databin.stored.splits import RawText, Split
from fairseq_mmt.text.codec import ON_WHITESPACE, Tokenizer
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import letters

SPLIT_NAMES = {"train": "train", "val": "valid", "test_2016_flickr": "test"}


class _TextFile(NamedTuple):
    path: Path
    tokenizer: Tokenizer


def picture_name(written: str) -> str:
    """Takes the "#id" off name.jpg#id, as Ambiguous COCO has it, but leaves "no #3.jpg" whole."""
    return re.sub(r"#[^#./\\]*$", "", written).strip()


def read_image_list(path: Path) -> list[str]:
    names = [*map(picture_name, read_lines(path))]
    if "" in names:
        raise InputError(f"{path}, line {names.index('') + 1}: no picture is named. Add its name.")
    return names


def read_multi30k(
    root: Path,
    source_lang: str,
    target_lang: str,
    entities: Entities | None,
    notes: list[str],
    with_raw: bool = False,
    only: Collection[str] = (),
) -> list[Split]:
    """Every split that has a source side. What is skipped or lacking goes into ``notes``."""
    task = task_folder(root)
    lists = {
        path.name.partition(".")[0]: path
        for path in sorted((task / "image_splits").glob("[!.]*.txt*"))
    }
    if unknown := set(only) - set(lists):
        raise InputError(f'{task} has no set "{min(unknown)}", only {", ".join(lists)}.')
    splits = []
    for name in sorted(only or lists, key=lambda name: [*SPLIT_NAMES, name].index(name)):
        source, target = (_text_file(task, name, lang) for lang in (source_lang, target_lang))
        if source is None:
            notes.append(f"{name} was skipped: it has no {source_lang} text")
            continue
        words, images = read_words(*source), read_image_list(lists[name])
        check_line_counts(source.path, len(words), lists[name], len(images))
        sentences = [Sentence(*pair) for pair in zip(words, images, strict=True)]
        targets = read_targets(*target, source.path, len(words)) if target else None
        split = SPLIT_NAMES.get(name, name)
        if entities:
            sentences = annotated(sentences, entities, source.path, split, notes)
        raw = None
        if with_raw:
            raw = RawText(
                _raw_lines(task, name, source_lang, words, notes),
                _raw_lines(task, name, target_lang, targets, notes) if targets else None,
            )
        lines = range(1, len(words) + 1)
        splits.append(Split(split, sentences, targets, lines, len(words), raw=raw))
    if not splits:
        raise InputError(f"{task} has no {source_lang} text in tok/ or raw/. Check --source-lang.")
    return splits


def task_folder(root: Path) -> Path:
    for folder in (root / "data" / "task1", root / "task1", root):
        if (folder / "image_splits").is_dir():
            if folder.name == "task2":
                raise InputError(
                    f"{folder} has five captions a picture, and they are not translations. "
                    "Give --multi30k the clone itself, or its data/task1."
                )
            return folder
    raise InputError(
        f"{root} has no data/task1/image_splits. Give --multi30k a clone of Multi30K: "
        "preprocess/download_multi30k.sh makes one."
    )


def _text_file(task: Path, name: str, lang: str) -> _TextFile | None:
    candidates = (
        _TextFile(plain_or_gzipped(task / "tok" / f"{name}.lc.norm.tok.{lang}"), ON_WHITESPACE),
        _TextFile(plain_or_gzipped(task / "raw" / f"{name}.{lang}"), Tokenizer(lang)),
    )
    return next((file for file in candidates if file.path.is_file()), None)


def _raw_lines(
    task: Path, name: str, lang: str, tokenized: Sequence[Sequence[str]], notes: list[str]
) -> list[str]:
    path = plain_or_gzipped(task / "raw" / f"{name}.{lang}")
    if not path.is_file():
        if name == "train":
            raise InputError(f"cased text needs {path}, which is missing. Clone Multi30K again.")
        notes.append(f"{name} has no raw/{name}.{lang}, so its text stays in lower case")
        return [*map(Tokenizer(lang).text, tokenized)]
    lines = read_raw(path)
    check_line_counts(path, len(lines), f"tok/{name}", len(tokenized))
    for number, (line, words) in enumerate(zip(lines, tokenized, strict=True), 1):
        if letters(line) != letters(unescape(" ".join(words))):
            raise InputError(
                f"{path}, line {number}: this is not the sentence that tok/ has on that line. "
                "Clone Multi30K again."
            )
    return [*map(unescape, lines)]  # a few lines write "&amp;"


def annotated(
    sentences: list[Sentence], entities: Entities, source: Path, split: str, notes: list[str]
) -> list[Sentence]:
    missing = [s.image for s in sentences if not entities.has(s.image or "")]
    if len(missing) == len(sentences) and split not in SPLIT_NAMES.values():
        notes.append(f"{split} has no links: Entities does not cover its pictures")
        return sentences
    if missing:
        raise InputError(
            f"Entities lacks {len(missing):,} of the {len(sentences):,} pictures of {source} "
            f"({first_few(missing)}). Give --entities the whole annotations.zip."
        )
    progress = tqdm(sentences, f"linking {split}", unit=" sentences", leave=False, disable=None)
    linked = [
        entities.annotate(sentence, f"{source}, line {number}")
        for number, sentence in enumerate(progress, 1)
    ]
    phrases = sum(count for _, count in linked)
    notes.append(f"{split} has {phrases:,} phrases in Entities; those with a box are linked")
    return [sentence for sentence, _ in linked]
