"""A proxy on loopback that makes an S3 server on loopback distant, busy or unreliable.

python -m benchmarks.faulty_s3 9000 --delay 0.05
"""

import argparse
import http.client
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from typing import Any

FAULTS = {
    "pass": "answer as the server does",
    "throttle": "answer SlowDown",
    "drop": "hang up without an answer",
    "cut": "hang up halfway through the answer's body",
}
SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"


class Proxy(ThreadingHTTPServer):
    """Each request meets the next of `faults`, and passes once they run out. `requests` lists those so far."""

    request_queue_size = 256

    def __init__(self, upstream_port: int, delay: float, faults: Iterable[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream_port, self.delay, self.faults = upstream_port, delay, iter(faults)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []
        self.last_headers: set[str] = set()  # their names, in lower case


class _Relay(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = next(self.server.faults, "pass")
        self.server.requests.append(f"{self.command} {self.path}")
        self.server.last_headers = {name.lower() for name in self.headers}
        time.sleep(self.server.delay)
        self.close_connection = fault in ("drop", "cut")
        if fault == "drop":
            return
        status, headers, body = (503, {}, SLOW_DOWN) if fault == "throttle" else self.forward(sent)
        self.send_response_only(status)
        for name, value in ({"content-length": str(len(body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, sent: bytes) -> tuple[int, dict[str, str], bytes]:
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
        # Host stays as it was, since the signature covers it.
        upstream.request(
            self.command, self.path, sent, {k: v for k, v in self.headers.items() if k != "Expect"}
        )
        answer = upstream.getresponse()
        headers, body = {name.lower(): value for name, value in answer.getheaders()}, answer.read()
        upstream.close()
        headers.pop("transfer-encoding", None)
        return answer.status, headers, body

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def faulty_s3(upstream_port: int, delay: float = 0, faults: Iterable[str] = ()) -> Iterator[Proxy]:
    """Point AWS_ENDPOINT_URL to its `url`. `delay` is in seconds, for each request."""
    with Proxy(upstream_port, delay, faults) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int, help="of the S3 server on 127.0.0.1")
    parser.add_argument("--delay", type=float, default=0, help="seconds added to each request")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=[], help=f"met in turn: {FAULTS}")
    options = parser.parse_args()
    with faulty_s3(options.port, options.delay, cycle(options.faults)) as running:
        print(f"AWS_ENDPOINT_URL={running.url}", flush=True)
        threading.Event().wait()
