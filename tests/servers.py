"""Stand-ins on this computer for an OpenAI-compatible server, for PubMed and for a model hub."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Heard:
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class StandIn:
    answer: object
    """From what was heard to a body, or to a status, a body and headers."""
    url: str = ""
    heard: list = field(default_factory=list)


@contextmanager
def serving(answer):
    stand_in = StandIn(answer)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            stand_in.heard.append(heard := Heard(self.path, dict(self.headers), body, time.monotonic()))
            reply = stand_in.answer(heard)
            status, content, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            data = (content if isinstance(content, str) else json.dumps(content)).encode()
            with suppress(OSError):  # the client may have given up
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_HEAD = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stand_in.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield stand_in
        finally:
            server.shutdown()


def chatting(say, models=("tiny",)):
    """`say` takes the last message's content, and gives text, or else a whole reply."""

    def answer(heard):
        if heard.path == "/v1/models":
            return {"data": [{"id": name} for name in models]}
        if heard.path != "/v1/chat/completions":
            return 404, "no such path", {}
        said = say(heard.json["messages"][-1]["content"])
        choice = {"message": {"role": "assistant", "content": said}, "finish_reason": "stop"}
        return {"choices": [choice]} if said is None or isinstance(said, str) else said

    return answer
