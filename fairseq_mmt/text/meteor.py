"""Meteor 1.5 (Denkowski and Lavie 2014), through one long-lived process of the official jar."""

import os
import queue
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.text.metrics import Metric, References

JAR_VARIABLE = "METEOR_JAR"
JAR_NAME = "meteor-1.5.jar"
OFFICIAL_URL = "https://www.cs.cmu.edu/~alavie/METEOR/download/meteor-1.5.tar.gz"
# Loading a paraphrase table takes half a minute on a slow machine.
TIMEOUT_SECONDS = 180.0
# Each language's modules with their weights in Meteor 1.5, short of the paraphrase module.
_WITHOUT_PARAPHRASES = {
    "de": ("exact stem", "1.0 0.8"),
    "fr": ("exact stem", "1.0 0.2"),
    "es": ("exact stem", "1.0 0.8"),
    "ru": ("exact stem", "1.0 0.5"),
    "en": ("exact stem synonym", "1.0 0.6 0.8"),
    "cz": ("exact", "1.0"),
}
_STEMMED_ONLY = ("da", "fi", "hu", "it", "nl", "no", "pt", "ro", "se", "tr")
_METEOR_CODES = {"cs": "cz", "sv": "se"}
# They could undo our locale, or clash with our memory and collector.
_JAVA_SETTINGS = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS")
_STATISTICS = 23
_LENGTHS, _CHUNKS, _MATCHES = slice(0, 2), 20, slice(21, 23)


def installed_jar() -> Path:
    return cache_folder() / "meteor-1.5" / JAR_NAME


def find_jar(path: str | Path | None) -> Path:
    jar = Path(path or os.environ.get(JAR_VARIABLE) or installed_jar())
    jar = jar / JAR_NAME if jar.is_dir() else jar
    if not jar.is_file():
        raise InputError(
            f"Meteor's jar is not at {jar}. Run fairseq-mmt install-meteor, or name it with "
            f"--meteor-jar or {JAR_VARIABLE}."
        )
    return jar


class Meteor(Metric):
    name, title = "meteor", "Meteor"

    def __init__(self, lang: str, jar: str | Path | None = None, normalize: bool = False) -> None:
        path = find_jar(jar)
        code = _METEOR_CODES.get(lang, lang)
        if normalize and code not in _WITHOUT_PARAPHRASES:
            raise InputError(
                f'Meteor cannot normalise "{lang}", only cs, de, en, es, fr and ru. Leave out '
                "--meteor-norm, and give it tokenised text."
            )
        flags = []
        if code in _WITHOUT_PARAPHRASES:
            self._modules, weights = _WITHOUT_PARAPHRASES[code]
            # Meteor's own way to the table fails if the jar's path has a space.
            if (path.parent / (table := f"data/paraphrase-{code}.gz")).is_file():
                self._modules += " paraphrase"
                flags = ["-a", table]
            else:
                flags = ["-m", self._modules, "-w", weights]
                self.title = "Meteor (no paraphrases)"
        elif code in _STEMMED_ONLY:
            self._modules = "exact stem"
        else:
            code, self._modules = "other", "exact"
        self._settings = f"lang:{code}|norm:{'yes' if normalize else 'no'}"
        self._process = _Process(path, ["-l", code, *flags, "-norm" if normalize else "-lower"])
        self._empty_row = self._process.ask(["SCORE ||| a ||| b"])[0]

    def statistics(self, outputs: Sequence[str], references: References) -> np.ndarray:
        requests = [
            " ||| ".join(["SCORE", *(_escaped(text) for text in (*wanted, output))])
            for output, *wanted in zip(outputs, *references, strict=True)
        ]
        rows = np.array([_numbers(line, _STATISTICS) for line in self._process.ask(requests)])
        # As Meteor pools: a sentence that matches whole and in order has no fragments.
        whole = (rows[:, _MATCHES] == rows[:, _LENGTHS]).all(axis=1) & (rows[:, _CHUNKS] == 1)
        rows[whole, _CHUNKS] = 0
        return rows

    def score(self, totals: np.ndarray) -> float:
        # Builds of the jar answer EVAL with one line or with two, so a known answer follows it.
        request = "EVAL ||| " + " ".join(f"{total:.1f}" for total in totals)
        lines = self._process.ask([request, "SCORE ||| a ||| b"])
        while lines[-1] != self._empty_row:
            lines.append(self._process.read())
        return 100 * _numbers(lines[-2], 1)[0]

    def settings(self) -> str:
        return f"{self._settings}|modules:{self._modules.replace(' ', '+')}|version:1.5"


def _escaped(text: str) -> str:
    """The text without bars and line breaks, which part a request's fields and end it."""
    return " ".join(text.replace("|", "¦").split())


def _numbers(line: str, count: int) -> list[float]:
    with suppress(ValueError):
        if len(numbers := [float(field) for field in line.split()]) == count:
            return numbers
    raise InputError(f"Meteor answered {line[:80]!r}. Check that the jar is that of Meteor 1.5.")


class _Process:
    """Threads do the reading and writing, so that a stuck JVM ends in an error and not a hang."""

    def __init__(self, jar: Path, flags: list[str]) -> None:
        java = shutil.which("java") or shutil.which(
            "java", path=os.path.join(os.environ.get("JAVA_HOME", ""), "bin")
        )
        if java is None:
            raise InputError("Meteor needs Java, and there is no java on the PATH. Install a JRE.")
        # The locale would choose a decimal comma, the case of "I" and the encoding.
        locale = ["-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        options = ["-Xmx2G", "-XX:+UseSerialGC", *locale]
        self._child = subprocess.Popen(
            [os.path.abspath(java), *options, "-jar", jar.absolute(), "-", "-", "-stdio", *flags],
            cwd=jar.parent,
            env={name: value for name, value in os.environ.items() if name not in _JAVA_SETTINGS},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
        )
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        for work, items in ((_send, self._requests), (_receive, self._replies)):
            threading.Thread(target=work, args=(self._child, items), daemon=True).start()
        self._stop = weakref.finalize(self, _stop, self._child, self._requests, os.getpid())

    def ask(self, requests: Sequence[str]) -> list[str]:
        self._requests.put("".join(f"{request}\n" for request in requests).encode())
        return [self.read() for _ in requests]

    def read(self) -> str:
        try:
            reply = self._replies.get(timeout=TIMEOUT_SECONDS if self._stop.alive else 0)
            problem = "stopped"
        except queue.Empty:
            reply, problem = None, f"gave no answer for {TIMEOUT_SECONDS:g} seconds"
        if reply is not None:
            return reply.decode(errors="replace").strip()
        self._stop()
        self._errors.seek(0)
        said = self._errors.read(2000).decode(errors="replace").splitlines()
        reason = f" ({said[0]})" if said else ""
        raise InputError(
            f"Meteor {problem}{reason}. Check the jar, and that Java can have 2 GB of memory."
        )


def _send(child: subprocess.Popen, requests: queue.SimpleQueue) -> None:
    assert child.stdin is not None
    with suppress(OSError), child.stdin:  # if the JVM has died, the reader reports it
        for request in iter(requests.get, None):
            while request:
                request = request[child.stdin.write(request) :]


def _receive(child: subprocess.Popen, replies: queue.SimpleQueue) -> None:
    assert child.stdout is not None
    with child.stdout, open(child.stdout.fileno(), "rb", closefd=False) as lines:
        for line in lines:
            replies.put(line)
    replies.put(None)


def _stop(child: subprocess.Popen, requests: queue.SimpleQueue, owner: int) -> None:
    if os.getpid() == owner:  # not in a data loader's fork
        requests.put(None)
        child.kill()
        child.wait()
