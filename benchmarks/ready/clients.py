"""How ``serve`` answers 16 clients at once, beside one. Needs a quiet machine."""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.ready.data import multi30k
from fairseq_mmt.research.experiments.provenance import commit, hardware
from tests.helpers.mock_server import MockServer
from tests.helpers.served import Client

CLIENTS, ROWS, UPSTREAM_SECONDS = 16, 96, 0.5


@contextmanager
def serving(*flags: str) -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as workspace:
        command = ["fairseq-mmt", "serve", "en-de", "--port", "0", "--workspace", workspace, *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield Client(server.stdout.readline().split()[-1])
            finally:
                server.terminate()


def seconds(client: Client, sentences: Sequence[str], at_once: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(client.translate, sentences))
    return time.perf_counter() - start


def rows_a_second(sentences: Sequence[str], at_once: int) -> float:
    with serving() as client:
        client.translate("A dachshund naps on a sofa.")
        return len(sentences) / seconds(client, sentences, at_once)


def main() -> None:
    print(f"{hardware()}, commit {commit()}")
    upstream, dog = MockServer(), "A dog runs."
    upstream.answer = lambda _: time.sleep(UPSTREAM_SECONDS) or "Ein Hund läuft."
    with serving("--server", upstream.url, "--text-model", "any") as client:
        client.translate(dog)
        one, many = seconds(client, [dog], 1), seconds(client, [dog] * CLIENTS, CLIENTS)
    print(
        f"--server: one client waits {one:.2f} s, and {CLIENTS} wait {many / one:.1f} times as long"
    )
    sentences = [item.sentence for item in multi30k("val")[:ROWS]]
    # The first server fills the cache of senses. None gets a sentence twice, as it would remember.
    _, one, many = (rows_a_second(sentences, count) for count in (CLIENTS, 1, CLIENTS))
    print(
        f"local: one client gets {one:.1f} rows a second, {CLIENTS} get {many / one:.1f} times that"
    )


if __name__ == "__main__":
    main()
