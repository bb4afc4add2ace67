"""An HTTP server on loopback that passes requests on to another, unless a hook answers them itself."""

import http.client
import json
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    # The names are in lower case.
    headers: dict[str, str]
    body: bytes


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    # The relay then sends only half of the body, and hangs up.
    breaks_off: bool = False


Hook = Callable[[Request], Response | None]


def reply(body: object, status: int = 200) -> Response:
    return Response(status, json.dumps(body).encode())


def xml_error(status: int, code: str, more: str = "") -> Response:
    return Response(status, f"<Error><Code>{code}</Code>{more}</Error>".encode())


class Relay(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(
        self, upstream: int, translate: Callable[[Request], None] = lambda _: None, tls: ssl.SSLContext | None = None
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
        self.seen: list[Request] = []

    def forward(self, request: Request) -> Response:
        self.translate(request)
        server = http.client.HTTPConnection("127.0.0.1", self.upstream)
        server.request(request.method, request.path, request.body or None, request.headers)
        upstream = server.getresponse()
        dropped = ("transfer-encoding", "connection")
        headers = {name.lower(): value for name, value in upstream.getheaders() if name.lower() not in dropped}
        response = Response(upstream.status, upstream.read(), headers)
        server.close()
        return response

    def handle_error(self, request: object, client_address: object) -> None:
        """Ignores errors, since a client that has been cancelled hangs up."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Relay

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, self.path, {name.lower(): text for name, text in self.headers.items()}, body)
        self.server.seen.append(request)
        response = self.server.hook(request) or self.server.forward(request)
        self.send_response_only(response.status)
        for name, value in ({"content-length": str(len(response.body))} | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = response.breaks_off
        if self.command != "HEAD":
            self.wfile.write(response.body[: len(response.body) // 2] if response.breaks_off else response.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve
