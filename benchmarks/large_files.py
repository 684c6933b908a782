"""Time and memory of ``translate --input`` on large files, with a translator that costs nothing.

python -m benchmarks.large_files runs/large [--captions N] [--forms coco.json ...]
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from unittest.mock import patch

from fairseq_mmt import Request, Translation

FORMS = ("coco.json", "karpathy.json", "list.json", "rows.jsonl", "rows.csv", "rows.parquet")
_CAPTIONS_A_PICTURE = 5


class Echo:
    def translate_all(self, requests: Iterable[Request], *_: object, **__: object) -> Iterator:
        return (
            Translation(request.sentence.upper(), (), 0.0, (), (), None, ()) for request in requests
        )


def write_input(path: Path, count: int) -> None:
    names = [f"{number:012}.jpg" for number in range(-(-count // _CAPTIONS_A_PICTURE))]
    for name in names:
        (path.parent / name).touch()
    rows = [
        {
            "id": at,
            "image": names[at // _CAPTIONS_A_PICTURE],
            "caption": f"A dog on bench {at}, by a red door in a street.",
        }
        for at in range(count)
    ]
    if path.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(pa.Table.from_pylist(rows), path)
        return
    with path.open("w", newline="") as stream:
        if path.suffix == ".csv":
            csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
        elif path.suffix == ".jsonl":
            stream.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            stream.write(json.dumps(_document(path.stem, names, rows)))


def _document(kind: str, names: list[str], rows: list[dict]) -> object:
    if kind == "coco":
        url = "http://images.cocodataset.org/train2017/"
        images = [
            {"id": at, "file_name": name, "coco_url": url + name, "width": 640, "height": 480}
            for at, name in enumerate(names)
        ]
        annotations = [
            {"id": at, "image_id": at // _CAPTIONS_A_PICTURE, "caption": row["caption"]}
            for at, row in enumerate(rows)
        ]
        return {"images": images, "annotations": annotations}
    if kind == "karpathy":
        images = [{"filename": name, "split": "train", "sentences": []} for name in names]
        for at, row in enumerate(rows):
            sentence = {"raw": row["caption"], "tokens": row["caption"].split(), "sentid": at}
            images[at // _CAPTIONS_A_PICTURE]["sentences"].append(sentence)
        return {"images": images}
    return rows


def translate(path: Path) -> None:
    from fairseq_mmt.cli.main import main

    output = path.with_stem(f"{path.stem}-de")
    output.unlink(missing_ok=True)
    with patch("fairseq_mmt.cli.translate.load_translator", lambda args: Echo()):
        status = main(["translate", "en-de", "--input", str(path), "--output", str(output)])
    usage = resource.getrusage(resource.RUSAGE_SELF)
    seconds, size = usage.ru_utime + usage.ru_stime, path.stat().st_size / 1e6
    print(f"| {path.name} | {size:.0f} MB | {seconds:.0f} s | {usage.ru_maxrss / 1e3:.0f} MB |")
    sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--captions", type=int, default=600_000)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--step", choices=("write", "translate"), help=argparse.SUPPRESS)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.step:
        path = args.folder / args.forms[0]
        return write_input(path, args.captions) if args.step == "write" else translate(path)
    print("| File | Size | Processor time | Peak memory |\n|---|---:|---:|---:|", flush=True)
    command = [
        sys.executable,
        "-m",
        "benchmarks.large_files",
        args.folder,
        f"--captions={args.captions}",
    ]
    for form in args.forms:
        for step in ("write", "translate"):  # apart, since a child inherits its parent's peak
            subprocess.run([*command, "--forms", form, "--step", step], check=True)


if __name__ == "__main__":
    main()
