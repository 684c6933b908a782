"""A split's terms: for some of its source words, the word of the target language to use."""

import json
from collections.abc import Mapping, Sequence

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.manifest import Part

# Where terms come from. Those of a test set's own references make an oracle.
SENSES, REFERENCES = "senses", "references"
Terms = Mapping[int, str]  # of one sentence, by the word's position


def made_from(databin: DataBin, split: str, kind: str) -> dict[str, str]:
    names = ("source.txt", "reference.txt" if kind == REFERENCES else "images.txt")
    files = databin.fingerprints([f"{FOLDER}/{split}/{name}" for name in names])
    return {"the sentences": fingerprint(files)}


def terms_entry(databin: DataBin, split: str, kind: str) -> Part | None:
    """The manifest's entry for the terms, or None if there is none or the split has changed."""
    entry = databin.manifest.terms.get(f"{kind}.{split}")
    if not (entry and entry.origin and databin.split_entry(split)):
        return None
    is_readable = kind == SENSES or databin.split_entry(split).has_target
    now = made_from(databin, split, kind).items() if is_readable else None
    return entry if now and now <= entry.origin.inputs.items() else None


def write_terms(
    databin: DataBin, split: str, kind: str, terms: Sequence[Terms], origin: Origin
) -> None:
    text = "".join(json.dumps(by_word, ensure_ascii=False) + "\n" for by_word in terms)
    name = f"{FOLDER}/terms/{kind}.{split}.{fingerprint(text)}.jsonl"
    databin.write_text(name, text)
    with databin.updating() as manifest:
        manifest.terms[f"{kind}.{split}"] = Part(files=[name], origin=origin)


def read_terms(databin: DataBin, split: str, kind: str, needed_by: str) -> list[Terms]:
    if not (entry := terms_entry(databin, split, kind)):
        oracle = " --oracle" * (kind == REFERENCES and split != "train")
        raise InputError(
            f"{needed_by} needs terms from the {kind} of {split}, and {databin.path} has none for "
            f"these sentences. Add them with: {databin.command('terms', f'--splits {split}')}"
            f"{oracle}"
        )
    lines = databin.checked(entry.files[0]).read_bytes().splitlines()
    return [{int(at): term for at, term in json.loads(line).items()} for line in lines]
