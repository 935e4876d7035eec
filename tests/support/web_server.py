"""A web server on this machine, which serves bytes from memory and can be told to misbehave."""

import gzip
import re
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

LONG_AGO = "Mon, 05 Jan 2015 10:00:00 GMT"


@dataclass
class Answer:
    """`sent` is how many bytes of the body go out before the connection is closed, if not all."""

    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    sent: int | None = None


class WebServer(ThreadingHTTPServer):
    """It has no HEAD. `meddle` is given each request and its answer, and may return another."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.requests, self.sent_bytes = {}, [], 0
        self.has_ranges, self.framing, self.encoding = True, "length", None
        self.validators, self.modified = ("ETag", "Last-Modified"), LONG_AGO
        self.meddle = lambda request, answer: None

    def url(self, name):
        return f"http://127.0.0.1:{self.server_port}/{name}"

    def serve(self, name, content):
        self.files[f"/{name}"] = content
        return self.url(name)

    def handle_error(self, request, client_address):
        """A client may hang up on an answer that it doesn't want."""

    def answer(self, request):
        if (content := self.files.get(request.path.partition("?")[0])) is None:
            return Answer(404, body=f"There is no {request.path}".encode())
        known = {"ETag": f'"{zlib.crc32(content)}"', "Last-Modified": self.modified}
        headers = {name: known[name] for name in self.validators}
        if self.encoding:
            content = gzip.compress(content, mtime=0) if self.encoding == "gzip" else zlib.compress(content)
            headers["Content-Encoding"] = self.encoding
        if not self.has_ranges or not (
            asked := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers["Range"] or "")
        ):
            return Answer(200, headers, content)
        first, last = int(asked[1]), min(int(asked[2]), len(content) - 1)
        if first > last:
            return Answer(416, {"Content-Range": f"bytes */{len(content)}"})
        headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
        return Answer(206, headers, content[first : last + 1])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers))
        answer = server.answer(self)
        answer = server.meddle(self, answer) or answer
        body = answer.body
        framing = {"length": {"Content-Length": len(body)}, "chunks": {"Transfer-Encoding": "chunked"}}
        if server.framing == "chunks":
            body = b"%x\r\n%b\r\n" % (len(body), body) * bool(body) + b"0\r\n\r\n"
        self.send_response(answer.status)
        for name, value in (answer.headers | framing.get(server.framing, {"Connection": "close"})).items():
            self.send_header(name, value)
        self.end_headers()
        server.sent_bytes += len(body)
        self.wfile.write(body[: answer.sent])
        self.close_connection |= answer.sent is not None

    def log_message(self, *arguments):
        """Keep the tests' output clean."""


@pytest.fixture
def web():
    with WebServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
