"""Runs the installed commands, each in a process of its own.

The processes are forks of one that has imported fairseq, which saves 7 seconds a command.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

# Not imported, because --user-dir loads nothing from a package that is loaded already.
PACKAGE = Path(find_spec("fairseq_mmt").origin).parent
PLUGIN = ["--user-dir", PACKAGE, "--task", "multimodal_translation"]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.helpers.preloaded"])
# The server does not inherit sys.path.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])])
)


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def commands(self):
        """What a driver has started, like "prepare" or "fairseq-train"."""
        printed = (line.split() for line in self.out.splitlines() if line.startswith("$ "))
        return [words[2] if words[1] == "fairseq-mmt" else words[1] for words in printed]

    def logged(self, tag):
        """The records that --log-format json wrote at the end of each epoch."""
        lines = (self.out + self.err).splitlines()
        return [
            json.loads(line.partition(f"| {tag} | ")[2])
            for line in lines
            if f"| {tag} | {{" in line
        ]


def _child(words, folder, environment):
    import logging

    from tests.helpers.preloaded import COMMANDS

    os.environ.update(environment)
    for number, name in enumerate(("in", "out", "err")):
        os.dup2(os.open(folder / name, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = open(0, encoding="utf-8")  # noqa: SIM115
    logging.root.handlers.clear()
    logging.root.setLevel(logging.WARNING)
    sys.argv = words
    try:
        sys.exit(COMMANDS[words[0]].load()())
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(1)


class Started:
    def __init__(self, *words, stdin="", env=None):
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        (folder / "in").write_text(stdin, "utf-8")
        arguments = [str(word) for word in words], folder, env or {}
        self.process = _CONTEXT.Process(target=_child, args=arguments)
        self.process.start()

    def wait(self):
        self.process.join(600)
        self.process.kill()
        with self._folder as folder:
            texts = (Path(folder, name).read_text("utf-8") for name in ("out", "err"))
            return Result(self.process.exitcode, *texts)


def succeeded(result):
    assert result.status == 0, result.out[-2000:] + result.err[-4000:]
    return result


def run(*words, **options):
    return succeeded(Started(*words, **options).wait())


def mmt(*words, **options):
    return run("fairseq-mmt", *words, **options)


def refused(*words, **options):
    """The message of a command that must end with one error and no traceback."""
    result = Started(*words, **options).wait()
    errors = [line for line in result.err.splitlines() if "error: " in line]
    assert result.status != 0 and len(errors) == 1, result.out[-2000:] + result.err[-4000:]
    assert "Traceback" not in result.err, result.err
    return errors[0]


def mmt_refuses(*words, **options):
    return refused("fairseq-mmt", *words, **options)


SMALL = {
    "mmt_gru": "--encoder-embed-dim 32 --encoder-hidden-size 48 --encoder-layers 1 "
    "--decoder-embed-dim 32 --decoder-hidden-size 64 --encoder-dropout-in 0 "
    "--encoder-dropout-out 0 --decoder-dropout-out 0",
    "mmt_transformer": "--encoder-embed-dim 48 --encoder-ffn-embed-dim 64 --encoder-layers 1 "
    "--decoder-layers 1 --dropout 0 --normalize-before",
    "mmt_pretrained": "--adapter-rank 8",
}


def train_words(databin, folder, arch, *flags):
    small = next(flags for backbone, flags in SMALL.items() if arch.startswith(backbone))
    return [
        *("fairseq-train", databin, *PLUGIN, "--arch", arch, "--save-dir", folder),
        *small.split(),
        *("--criterion", "grounded_cross_entropy", "--optimizer", "torch_adam", "--lr", 5e-3),
        *("--clip-norm", 1, "--batch-size", 32, "--num-workers", 0, "--log-format", "json"),
        *("--distributed-world-size", 1, "--data-buffer-size", 0, *flags),
    ]


def train(databin, folder, arch, *flags, **options):
    return run(*train_words(databin, folder, arch, *flags), **options)


def generate_words(databin, checkpoint, *flags):
    return ["fairseq-generate", databin, *PLUGIN, "--path", checkpoint, "--num-workers", 0, *flags]


def generate(databin, checkpoint, *flags):
    return run(*generate_words(databin, checkpoint, *flags))


def hypotheses(result, kind="D"):
    """(score, text) of each sentence's best line in a log of fairseq-generate."""
    found = {}
    for line in result.out.splitlines():
        if line.startswith(f"{kind}-"):
            number, score, text = line.split("\t")
            found.setdefault(int(number[2:]), (float(score), text))
    assert sorted(found) == list(range(len(found)))
    return [found[number] for number in sorted(found)]
