"""A TCP relay on loopback that stands in for a long link."""

import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

CHUNK = 256 * 1024
CHUNKS_IN_FLIGHT = 1024


def carry(source: socket.socket, sink: socket.socket, delay: float) -> None:
    """Pass bytes one way, each chunk `delay` seconds after it came, until the source closes."""
    line: queue.Queue[tuple[float, bytes]] = queue.Queue(CHUNKS_IN_FLIGHT)

    def receive() -> None:
        with suppress(ConnectionError):
            while chunk := source.recv(CHUNK):
                line.put((time.monotonic() + delay, chunk))
        line.put((0, b""))

    threading.Thread(target=receive, daemon=True).start()
    with suppress(OSError):
        for due, chunk in iter(line.get, (0, b"")):
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


def serve(listener: socket.socket, port: int, delay: float) -> None:
    with suppress(OSError):  # the listener is shut down
        while True:
            ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            for source, sink in ends, ends[::-1]:
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=carry, args=(source, sink, delay), daemon=True).start()


@contextmanager
def relay(port: int, round_trip: float) -> Iterator[int]:
    """Yield a port that leads to the given one and adds so many seconds to each round trip."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener, port, round_trip / 2), daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
