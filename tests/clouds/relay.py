"""An HTTP server on loopback that passes requests on to another, unless a hook answers them itself."""

import http.client
import json
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Exchange:
    method: str
    path: str
    # The names are in lower case.
    headers: dict[str, str]
    body: bytes


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    # The relay then sends only half of the body, and hangs up.
    breaks_off: bool = False


Hook = Callable[[Exchange], Answer | None]


def reply(body: object, status: int = 200) -> Answer:
    return Answer(status, json.dumps(body).encode())


def refusal(status: int, code: str, more: str = "") -> Answer:
    return Answer(status, f"<Error><Code>{code}</Code>{more}</Error>".encode())


class Relay(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(
        self, upstream: int, translate: Callable[[Exchange], None] = lambda _: None, tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.upstream = upstream
        self.translate = translate
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.set_hook(lambda _: None)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def set_hook(self, hook: Hook) -> None:
        self.hook = hook
        self.seen: list[Exchange] = []

    def forward(self, exchange: Exchange) -> Answer:
        self.translate(exchange)
        server = http.client.HTTPConnection("127.0.0.1", self.upstream)
        server.request(exchange.method, exchange.path, exchange.body or None, exchange.headers)
        response = server.getresponse()
        dropped = ("transfer-encoding", "connection")
        headers = {name.lower(): value for name, value in response.getheaders() if name.lower() not in dropped}
        answer = Answer(response.status, response.read(), headers)
        server.close()
        return answer

    def handle_error(self, request: object, client_address: object) -> None:
        """Ignores errors, since a client that has been cancelled hangs up."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Relay

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        exchange = Exchange(self.command, self.path, {name.lower(): text for name, text in self.headers.items()}, body)
        self.server.seen.append(exchange)
        answer = self.server.hook(exchange) or self.server.forward(exchange)
        self.send_response_only(answer.status)
        for name, value in ({"content-length": str(len(answer.body))} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = answer.breaks_off
        if self.command != "HEAD":
            self.wfile.write(answer.body[: len(answer.body) // 2] if answer.breaks_off else answer.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve
