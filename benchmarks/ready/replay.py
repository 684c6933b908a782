"""People's translations as a server's replies: how many the product alters, refuses or doubts."""

import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

from benchmarks.ready.data import OUT
from benchmarks.ready.people import rows
from fairseq_mmt import InputError, Translator
from fairseq_mmt.common.files import write_lines

COLUMNS = (("wmt24", "de"), ("wmt24", "de_b"), ("wmt24", "cs"))
COLUMNS += (("ntrex", "de"), ("ntrex", "fr"), ("ntrex", "cs"))


class Replay(BaseHTTPRequestHandler):
    """Answers every request with ``reply``."""

    reply = ""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"content": self.reply}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass


def outcome(translator: Translator, source: str, reply: str) -> tuple[list[str], str]:
    """What happened to the reply, and the text or message that came of it."""
    Replay.reply = reply
    try:
        result = translator.translate(source)
    except InputError as error:
        return ["refused"], str(error)
    events = ["altered"] * (result.text != reply.strip()) + ["with a note"] * bool(result.notes)
    return events, "\t".join([result.text, *result.notes])


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Replay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, total, log = f"http://127.0.0.1:{server.server_port}/v1", Counter[str](), []
    for name, column in COLUMNS:
        translator = Translator.load(f"en-{column[:2]}", server=url, text_model="people")
        counts = Counter({"replies": 0, "altered": 0, "refused": 0, "with a note": 0})
        for row in rows(name):
            events, written = outcome(translator, row["en"], row[column])
            counts.update(["replies", *events])
            log += [f"{', '.join(events)}\t{row['en']}\t{row[column]}\t{written}"] * bool(events)
        print(name, column, dict(counts), flush=True)
        total.update(counts)
    print("all", dict(total))
    write_lines(OUT / "replay.tsv", log)


if __name__ == "__main__":
    main()
