"""Shows what a data-bin holds for a sentence."""

from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.stored.links import Links
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos


def line_indices(links: Links, line: int | None) -> range:
    count = len(links.text)
    if line is None:
        return range(count)
    if not 1 <= line <= count:
        raise InputError(
            f"--line must be from 1 to {count:,} in {links.text.split}, but is {line}."
        )
    return range(line - 1, line)


def describe(links: Links, index: int) -> str:
    sentence, text = links.sentence(index), links.text
    title = f"{text.split} line {index + 1}"
    if text.lines[index] != index + 1:
        title += f" (line {text.lines[index]} of the original files)"
    size = " ({} by {})".format(*sentence.size) if sentence.size else ""
    lines = [f"{title}: {sentence.image or 'no picture'}{size}", f"  {text.sources[index]}"]
    if text.has_target:
        lines.append(f"  {text.references[index]}")
    for region in sentence.regions:
        words = (
            f"*{sentence.words[at]}*" if at in region.heads else sentence.words[at]
            for at in region.tokens
        )
        box = ", ".join(f"{edge:g}" for edge in region.box)
        lines.append(f"  - [{box}] {region.label or 'no label'}: {' '.join(words) or 'no link'}")
    return "\n".join(lines)


def draw(sentence: Sentence, folders: SplitPhotos, output: Path) -> None:
    from fairseq_mmt.vision.drawing import draw_links, save_drawing
    from fairseq_mmt.vision.photos import load_photo

    path = folders.find(sentence.image) if sentence.image else None
    if path is None:
        raise InputError(
            f"this sentence's photograph ({sentence.image or 'none is named'}) is not in "
            f"{folders}. Check --images, or choose another --line."
        )
    save_drawing(draw_links(load_photo(path), sentence), output)
