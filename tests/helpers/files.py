"""Small files for tests, and the ways in which users save them."""

import gzip
import json


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return path


def lines_of(path):
    return path.read_text("utf-8").splitlines()


def records_of(text):
    return [json.loads(line) for line in text.splitlines()]


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes), "utf-8")


AS_USERS_SAVE = {
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda content: b"\xef\xbb\xbf" + content,
    "no final newline": lambda content: content.rstrip(b"\n"),
    "trailing blank lines": lambda content: content + b"\n \n",
    "gzip": gzip.compress,
}


def saved_as(way, path, folder):
    target = folder / (path.name + ".gz" * (way == "gzip"))
    folder.mkdir(exist_ok=True)
    target.write_bytes(AS_USERS_SAVE[way](path.read_bytes()))
    return target
