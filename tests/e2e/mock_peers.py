"""Peers of the tests' own on loopback, written from docs/protocol.md and not from the library."""

import contextlib
import hashlib
import json
import os
import select
import socket
import struct
import threading

PREAMBLE = b"SOND\x01\x01" + bytes(10)
HELLO, CHALLENGE, ECHO, ECHO_REPLY, PROBE = range(1, 6)


def digest(data, key=b""):
    return hashlib.blake2b(data, digest_size=32, key=key).digest()


def frame(data):
    return struct.pack(">I", len(data)) + data


def datagram(kind, token, stream=0, sequence=0, size=32):
    return struct.pack(">BBHIQQQ", 0xD5, kind, stream, 0, token, sequence, 0).ljust(size, b"\0")


class Peer:
    """One end of a control connection. `sent` has every byte that it wrote."""

    def __init__(self, connection):
        self.connection = connection
        self.connection.settimeout(20)
        self.sent = b""
        self.sealing_key = None
        self.sealed = 0

    def write(self, data):
        self.sent += data
        self.connection.sendall(data)

    def read(self, length):
        data = b""
        with contextlib.suppress(ConnectionResetError):
            while len(data) < length and (more := self.connection.recv(length - len(data))):
                data += more
        return data

    def encode(self, kind, **fields):
        text = json.dumps({"type": kind, **fields}).encode()
        if self.sealing_key:
            text += digest(struct.pack(">Q", self.sealed) + text, self.sealing_key)
            self.sealed += 1
        return frame(text)

    def send(self, kind, **fields):
        self.write(self.encode(kind, **fields))

    def read_frame(self):
        return self.read(int.from_bytes(self.read(4), "big"))

    def expect(self, *kinds):
        """The next message of one of these types, or None once the connection has closed."""
        while data := self.read_frame():
            message, _ = json.JSONDecoder().raw_decode(data.decode("latin-1"))
            if message["type"] in kinds:
                return message
        return None

    def greet(self, keyed):
        """Returns both hellos as they were sent, this end's first."""
        hello = json.dumps({"type": "hello", "nonce": os.urandom(16).hex(), "keyed": keyed})
        self.write(PREAMBLE + frame(hello.encode()))
        assert self.read(16) == PREAMBLE
        return hello.encode(), self.read_frame()

    def close(self):
        self.connection.close()


class MockClient(Peer):
    def __init__(self, port, key=None, source="127.0.0.1", greets=True):
        super().__init__(socket.create_connection(("127.0.0.1", port), 20, (source, 0)))
        hellos = self.greet(key is not None) if greets else ()
        if key:
            direction = struct.pack(">Q", 1)
            self.sealing_key = digest(direction + b"".join(map(digest, hellos)), bytes.fromhex(key))

    def ask(self, probe="rtt", **options):
        """Returns the answer: "start", "queued" or "refused"."""
        self.send("request", probe=probe, options=options)
        return self.expect("start", "queued", "refused")

    def start(self, probe="rtt", **options):
        """Returns the test's token."""
        return int(self.ask(probe, **options)["token"], 16)

    def finish(self, **fields):
        self.send("end", **fields)
        return self.expect("end")


@contextlib.contextmanager
def mock_server(serve):
    """Calls `serve` with the first connection, on a thread. Gives a probe's HOST argument."""

    def accept():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            serve(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        thread = threading.Thread(target=accept)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


def relay(port, to_server=(), to_client=()):
    """A mock server that passes a control connection on, replacing (old, new) bytes each way."""

    def serve(client):
        with socket.create_connection(("127.0.0.1", port)) as server:
            routes = {client: (server, to_server), server: (client, to_client)}
            while ready := select.select(list(routes), [], [], 20)[0]:
                onward, change = routes[ready[0]]
                if not (data := ready[0].recv(65536)):
                    return
                onward.sendall(data.replace(*change) if change else data)

    return mock_server(serve)
