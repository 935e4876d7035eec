"""An S3 server that runs here, and the fixtures that reach it."""

import itertools
import re
import threading

import pytest
from moto.server import create_backend_app
from pyarrow import fs
from werkzeug.serving import WSGIRequestHandler, make_server

BUCKET_NUMBERS = itertools.count()


class Server:
    """Keeps each request's method, path and the bytes that answered it.

    `intercept` sees each request first, and may give the status to refuse it with.
    """

    def __init__(self):
        self.requests, self.intercept, self._app = [], None, create_backend_app("s3")

    def __call__(self, environ, start_response):
        def start(status, headers):
            self.requests.append((method, path, int(dict(headers).get("Content-Length", 0))))
            return start_response(status, headers)

        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        if self.intercept and (status := self.intercept(method, path, environ)):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start(status, [("Content-Length", "0")])
            return []
        return self._app(environ, start)

    def refuse(self, *rules):
        """Each rule is a pattern for a request's method and path."""
        self.intercept = lambda method, path, _: (
            any(re.search(rule, f"{method} {path}") for rule in rules) and "403 Forbidden"
        )


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    app = Server()
    served = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    app.endpoint = f"127.0.0.1:{served.port}"
    threading.Thread(target=served.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield app
    served.shutdown()


@pytest.fixture
def s3(server):
    server.intercept = None
    return s3_at(server)


def s3_at(server, **options):
    keys = {"access_key": "key", "secret_key": "hush", "region": "us-east-1"}
    return fs.S3FileSystem(
        endpoint_override=server.endpoint, scheme="http", allow_bucket_creation=True, **keys, **options
    )


@pytest.fixture
def bucket(s3):
    s3.create_dir(name := f"bucket{next(BUCKET_NUMBERS)}")
    return name


@pytest.fixture
def url(server, bucket):
    return lambda path: (
        f"s3://key:hush@{bucket}/{path}?region=us-east-1&scheme=http&endpoint_override={server.endpoint}"
    )
