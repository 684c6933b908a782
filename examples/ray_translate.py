"""Translates a Parquet data set with Ray Data, on this machine or on a cluster.

It needs the column ``sentence``. ``image`` may hold a path that every worker can read, a file's
bytes, or Hugging Face's pair of both. Rows come out in any order, so keep a column of ids.
"""

import argparse
import json
import os
from pathlib import Path

import pyarrow as pa
import ray

from fairseq_mmt import InputError, Request, Translator


class Worker:
    """Ray makes one in each process, and a new one for a process that dies."""

    def __init__(self, model: str, options: dict) -> None:
        self._translator = Translator.load(model, **options)

    def __call__(self, rows: pa.Table) -> pa.Table:
        requests = (
            Request(row["sentence"], _picture(row.get("image"))) for row in rows.to_pylist()
        )
        found = list(self._translator.translate_all(requests, return_errors=True))
        cells = [
            ("", str(each), "")
            if isinstance(each, InputError)
            else (each.text, "", "; ".join(each.notes))
            for each in found
        ]
        for at, name in enumerate(("translation", "error", "notes")):
            rows = rows.append_column(name, pa.array([each[at] for each in cells], pa.string()))
        return rows


def _picture(cell: object) -> object:
    return (cell["bytes"] or cell["path"] if isinstance(cell, dict) else cell) or None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a pair like en-de, or an exported model")
    parser.add_argument("input", help="a Parquet file or folder")
    parser.add_argument("output", help="a folder that does not exist yet")
    parser.add_argument("--workers", type=int, default=2, help="each takes one core")
    parser.add_argument(
        "--options", type=json.loads, default={}, help="of Translator.load, as JSON"
    )
    args = parser.parse_args()
    # On this machine alone, one slot more is left for reading and writing.
    alone = {"num_cpus": args.workers + 1, "include_dashboard": False}
    ray.init(**({} if "RAY_ADDRESS" in os.environ else alone))
    if Path(args.output).exists():
        parser.error(f"{args.output} exists. Name a new folder.")
    rows = ray.data.read_parquet(args.input).repartition(target_num_rows_per_block=128)
    rows.map_batches(
        Worker,
        fn_constructor_args=(args.model, args.options),
        batch_format="pyarrow",
        batch_size=32,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=1,
    ).write_parquet(args.output)


if __name__ == "__main__":
    main()
