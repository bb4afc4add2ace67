"""A TCP proxy to a server on loopback, which can record traffic, break connections and add TLS."""

import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from select import select


class Delivery(Enum):
    PASS = "pass"
    # The bytes never arrive, and the connection breaks.
    LOSE_REQUEST = "swallow"
    # The bytes arrive, and no reply gets back.
    LOSE_REPLY = "cut"


class TcpProxy:
    def __init__(self, upstream: int, tls: ssl.SSLContext | None = None) -> None:
        self.upstream = upstream
        self.tls = tls
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        # The hook decides what happens to each piece that the client sends.
        self.hook: Callable[[bytes], Delivery] = lambda _: Delivery.PASS
        # A connection breaks once it has brought the client this many bytes.
        self.reply_limit = float("inf")
        self.is_down = False
        # These strings reach the server as question marks.
        self.garbled: list[bytes] = []
        self.sent = b""
        self.connections = 0
        threading.Thread(target=self.accept, daemon=True).start()

    def on(self, marker: str, act: Callable[[], Delivery]) -> None:
        """Acts once, when the client first sends this text."""
        self.sent = b""
        self.hook = lambda piece: act() if marker.encode() in piece and self.count(marker) == 1 else Delivery.PASS

    def count(self, marker: str) -> int:
        return self.sent.count(marker.encode())

    def accept(self) -> None:
        while True:
            client, _ = self.listener.accept()
            self.connections += 1
            threading.Thread(target=self.serve, args=(client,), daemon=True).start()

    def serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.upstream)) as server:
            if self.is_down:
                return
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.forward(self.tls.wrap_socket(client, server_side=True) if self.tls else client, server)

    def forward(self, client: socket.socket, server: socket.socket) -> None:
        replied = 0
        while replied < self.reply_limit:
            if client in select([client, server], [], [])[0]:
                piece = client.recv(1 << 16)
                self.sent += piece
                delivery = self.hook(piece) if piece else Delivery.LOSE_REQUEST
                for text in self.garbled:
                    piece = piece.replace(text, b"?" * len(text))
                if delivery != Delivery.LOSE_REQUEST:
                    server.sendall(piece)
                if delivery == Delivery.LOSE_REPLY:
                    # A server drops a request whose connection closes with it.
                    time.sleep(0.5)
                if delivery != Delivery.PASS:
                    return
            elif piece := server.recv(1 << 16):
                replied += len(piece)
                client.sendall(piece)
            else:
                return
