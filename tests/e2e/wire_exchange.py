"""Records what a client and sonded say to each other, and plays the client's part again.

An exchange is a list of steps in the order that a relay saw them. Each has a `from`, a `channel`
("control", "tcp-N" or "udp-N"), and a control `message`, or else the `head` and `size` of bytes.

To record one: wire_exchange.py SONDED-PORT COMMAND... > FILE. The command gets HOST appended.
"""

import contextlib
import json
import select
import selectors
import socket
import struct
import subprocess
import sys
import time

PREAMBLE, SHORTEST_DATAGRAM = 16, 32
CONTROL = 1
HELLO, ECHO, PROBE, SIZE, SIZE_ACKNOWLEDGEMENT = 1, 3, 5, 6, 7
PATIENCE, REPEAT_AFTER = 20, 0.25
# How many of these a server sends depends on the time that passes.
TIMED = ("heartbeat", "tcp-interval", "udp-interval")


def take_messages(buffer):
    while len(buffer) >= 4 and len(buffer) >= (end := 4 + int.from_bytes(buffer[:4], "big")):
        yield json.loads(buffer[4:end])
        del buffer[:end]


def is_timed(message):
    return message["type"] in TIMED or message.get("final") is False


def identity(datagram):
    """Its kind, stream, token, sequence number and size. The tag and the time vary."""
    return datagram[:4], datagram[8:24], len(datagram)


class Recorder:
    """A relay between one client and a sonded on loopback."""

    def __init__(self, port):
        self.server = ("127.0.0.1", port)
        self.steps = []
        self.selector = selectors.DefaultSelector()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.front = socket.socket(type=socket.SOCK_DGRAM)
        self.front.bind(self.listener.getsockname())
        self.links = {}
        self.streams = 0
        self.watch(self.listener, self.accept)
        self.watch(self.front, self.client_datagram)

    def watch(self, source, action):
        self.selector.register(source, selectors.EVENT_READ, action)

    def note(self, sender, channel, **content):
        self.steps.append({"from": sender, "channel": channel, **content})

    def note_bytes(self, sender, channel, data, head=SHORTEST_DATAGRAM):
        self.note(sender, channel, head=data[:head].hex(), size=len(data))

    def accept(self):
        client, server = self.listener.accept()[0], socket.create_connection(self.server)
        preamble = client.recv(PREAMBLE, socket.MSG_WAITALL)
        channel = "control" if preamble[5] == CONTROL else f"tcp-{self.streams}"
        self.streams += channel != "control"
        self.note_bytes("client", channel, preamble)
        server.sendall(preamble)
        self.join("client", channel, client, server)
        self.join("server", channel, server, client)

    def join(self, sender, channel, source, sink):
        buffer = bytearray()

        def forward():
            data = b""
            with contextlib.suppress(OSError):
                sink.sendall(data := source.recv(1 << 16))
            if not data:
                self.selector.unregister(source)
                with contextlib.suppress(OSError):
                    sink.shutdown(socket.SHUT_WR)
            if channel != "control":
                self.note_bytes(sender, channel, data, head=0)
                return
            buffer.extend(data)
            if buffer.startswith(b"SOND"):
                self.note_bytes(sender, channel, buffer[:PREAMBLE])
                del buffer[:PREAMBLE]
            for message in take_messages(buffer):
                self.note(sender, channel, message=message)

        self.watch(source, forward)

    def client_datagram(self):
        data, address = self.front.recvfrom(1 << 16)
        if address not in self.links:
            link, channel = socket.socket(type=socket.SOCK_DGRAM), f"udp-{len(self.links)}"
            link.connect(self.server)
            self.links[address] = link, channel

            def answer():
                self.front.sendto(reply := link.recv(1 << 16), address)
                self.note_bytes("server", channel, reply)

            self.watch(link, answer)
        link, channel = self.links[address]
        link.send(data)
        self.note_bytes("client", channel, data)

    def run(self, command):
        target = f"127.0.0.1:{self.listener.getsockname()[1]}"
        with subprocess.Popen([*command, target], stdout=subprocess.DEVNULL) as client:
            while (ready := self.selector.select(0.2)) or client.poll() is None:
                for key, _ in ready:
                    key.data()
        return self.steps


class Player:
    """Sends a recorded client's steps, each once the server has given the answers before it."""

    def __init__(self, port):
        self.server = ("127.0.0.1", port)
        self.deadline = time.monotonic() + PATIENCE
        self.channels = {}
        self.datagrams = set()
        self.questions = []  # datagrams that a client repeats, since even loopback can lose them
        self.unclaimed = []
        self.old_token = self.token = bytes(8)
        self.answers = []  # pairs of a recorded message and today's

    def close(self):
        for channel in self.channels.values():
            channel.close()

    def channel(self, name):
        if name not in self.channels:
            kind = socket.SOCK_DGRAM if name.startswith("udp") else socket.SOCK_STREAM
            self.channels[name] = socket.socket(type=kind)
            self.channels[name].settimeout(PATIENCE)
            self.channels[name].connect(self.server)
        return self.channels[name]

    def bytes_of(self, step):
        data = bytes.fromhex(step["head"]).ljust(step["size"], b"\0")
        return data[:8] + self.token + data[16:] if data[8:16] == self.old_token else data

    def send(self, step):
        channel = self.channel(step["channel"])
        if "message" in step:
            text = json.dumps(step["message"]).encode()
            channel.sendall(struct.pack(">I", len(text)) + text)
        elif step["size"]:
            channel.sendall(data := self.bytes_of(step))
            if channel.type == socket.SOCK_DGRAM and data[1] in (HELLO, ECHO, SIZE):
                self.questions.append((channel, data))
        else:
            with contextlib.suppress(OSError):
                channel.shutdown(socket.SHUT_WR)

    def listen(self, also=()):
        """Waits for anything, and takes datagrams in. Returns the streams that are readable."""
        links = [channel for name, channel in self.channels.items() if name.startswith("udp")]
        for _ in range(int(PATIENCE / REPEAT_AFTER)):
            if ready := select.select([*links, *also], [], [], REPEAT_AFTER)[0]:
                break
            for link, data in self.questions:
                with contextlib.suppress(ConnectionRefusedError):
                    link.send(data)
        assert ready and time.monotonic() < self.deadline, (
            f"the server fell silent after {self.answers[-1:]} and {self.unclaimed}"
        )
        for link in set(ready) & set(links):
            # A link is closed once the server's half has ended.
            with contextlib.suppress(ConnectionRefusedError):
                data = link.recv(1 << 16)
                self.datagrams.add(identity(data))
                if data[1] == SIZE:
                    link.send(bytes([data[0], SIZE_ACKNOWLEDGEMENT]) + data[2:SHORTEST_DATAGRAM])
        return set(ready) - set(links)

    def receive(self, name, size):
        data = b""
        while len(data) < size:
            if self.listen([self.channel(name)]):
                more = self.channel(name).recv(size - len(data))
                assert more, f"the server closed {name} after {self.unclaimed}"
                data += more
        return data

    def await_message(self, recorded):
        while not (found := [one for one in self.unclaimed if one["type"] == recorded["type"]]):
            size = int.from_bytes(self.receive("control", 4), "big")
            if not is_timed(message := json.loads(self.receive("control", size))):
                self.unclaimed.append(message)
        self.unclaimed.remove(found[0])
        self.answers.append((recorded, found[0]))
        if recorded["type"] == "start":
            self.old_token = bytes.fromhex(recorded["token"])
            self.token = bytes.fromhex(found[0]["token"])

    def expect(self, step):
        if "message" in step:
            self.await_message(step["message"])
        elif step["channel"].startswith("udp"):
            while identity(self.bytes_of(step)) not in self.datagrams:
                self.listen()
        else:
            data = self.receive(step["channel"], step["size"])
            assert data.startswith(bytes.fromhex(step["head"]))

    def play(self, steps):
        for step in steps:
            (self.send if step["from"] == "client" else self.expect)(step)
        return self.answers


def worth_keeping(step):
    """Leaves out what a server is free to do otherwise: its timing, and how it seeks the MTU."""
    from_client = step["from"] == "client"
    if "message" in step:
        return from_client or not is_timed(step["message"])
    if not step["channel"].startswith("udp"):
        return True
    kind = bytes.fromhex(step["head"])[1]
    if from_client:
        return kind != SIZE_ACKNOWLEDGEMENT
    return kind != SIZE and (kind, step["size"]) != (PROBE, SHORTEST_DATAGRAM)


if __name__ == "__main__":
    for kept in filter(worth_keeping, Recorder(int(sys.argv[1])).run(sys.argv[2:])):
        print(json.dumps(kept))
