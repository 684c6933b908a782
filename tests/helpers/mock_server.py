"""An OpenAI-compatible server on loopback, which says what a test tells it to."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Asked(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[-1]["text"]

    @property
    def rules(self):
        return self.text.partition("<caption>")[0]

    @property
    def caption(self):
        return re.search("<caption>(.*)</caption>", self.text)[1]

    @property
    def picture(self):
        content = self.body["messages"][-1]["content"]
        return None if isinstance(content, str) else content[0]["image_url"]["url"]


def completion(text, ending="stop", **more):
    message = {"role": "assistant", "content": text, **more}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": ending}]}


class MockServer:
    """``answer`` gives text, or a status, a body and perhaps headers, for what was asked."""

    def __init__(self):
        self.asked, self.answer = [], None
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.asked.append(asked := Asked(self.path, dict(self.headers), body))
                found = mock.answer(asked)
                status, reply, *headers = completion(found) if isinstance(found, str) else found
                content = json.dumps(reply).encode()
                with suppress(OSError):  # the client has given up
                    self.send_response(status)
                    for pair in {"Content-Length": len(content), **dict(*headers)}.items():
                        self.send_header(*pair)
                    self.end_headers()
                    self.wfile.write(content)

            def do_GET(self):
                mock.asked.append(Asked(self.path, dict(self.headers), {}))
                self.send_response(404)
                self.send_header("X-Error-Code", "RepoNotFound")  # as Hugging Face's hub says it
                self.end_headers()

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def says(self, *answers):
        """One after the other, and the last from then on."""
        left = list(answers)
        self.asked.clear()
        self.answer = lambda _: left.pop(0) if len(left) > 1 else left[0]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
