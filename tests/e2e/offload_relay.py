"""Relays one control connection to the sonded of this host, and hides that it has offload.

Usage: offload_relay.py ADDRESS PORT released|unable
"""

import contextlib
import json
import select
import socket
import sys

from mock_peers import PREAMBLE, Peer, frame

SONDED_PORT = 5210


def rewrite(data, kind):
    message = json.loads(data)
    if message["type"] != "abw-times":
        return data
    message["offload"] = False
    if kind == "released":
        del message["offload"], message["drops"]
    return json.dumps(message).encode()


def main(address, port, kind):
    with socket.create_server((address, int(port))) as listener:
        listener.settimeout(20)
        print("ready", flush=True)
        client = Peer(listener.accept()[0])
    server = Peer(socket.create_connection((address, SONDED_PORT)))
    routes = {client.connection: (client, server), server.connection: (server, client)}
    server.write(client.read(len(PREAMBLE)))
    server.write(frame(client.read_frame()))
    client.write(server.read(len(PREAMBLE)))
    while ready := select.select(list(routes), [], [], 20)[0]:
        source, onward = routes[ready[0]]
        if not (data := source.read_frame()):
            return
        onward.write(frame(rewrite(data, kind)))


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        main(*sys.argv[1:])
