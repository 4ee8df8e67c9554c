"""An operator's reverse proxy in front of a UI port."""

import contextlib
import ctypes
import http.server
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from harness.http_client import request
from harness.sandbox import HOST

PREFIX = "/tools/proxy/spark"  # Spark's own scripts are misled by that word
NOT_PASSED_ON = {"connection", "content-length", "transfer-encoding"}


@contextlib.contextmanager
def front_end(port: int, headers: Mapping[str, str] = {}, uid: int | None = None) -> Iterator[str]:
    """Publishes the port under PREFIX and nothing else, and yields that URL.

    It adds `headers` to each request. With `uid`, the daemon takes it for that local user.
    """
    set_thread_user = ctypes.CDLL(None).setfsuid
    "".encode("idna")  # loaded now, as that user may not be able to read Python's library

    class Handler(http.server.BaseHTTPRequestHandler):
        def relay(self) -> None:
            if not self.path.startswith(PREFIX + "/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if uid is not None:
                set_thread_user(uid)
            path = self.path.removeprefix(PREFIX)
            reply = request(port, path, self.command, body, {**dict(self.headers), **headers})
            self.send_response_only(reply.status)
            for name, value in reply.headers.items():
                if name.lower() not in NOT_PASSED_ON:
                    self.send_header(name, value)
            with contextlib.suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(reply.body)

        do_GET = do_POST = do_OPTIONS = relay

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Server((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}{PREFIX}"
        finally:
            server.shutdown()
