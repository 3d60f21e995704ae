"""A web server for the tests: `web_server.py ADDRESS [CERTIFICATE]` prints its port."""

import base64
import contextlib
import socket
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BLOCK = bytes(1 << 16)
ENDLESS = 1 << 50


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, headers, body=b"a page\n"):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def send_file(self, size, announced=None, pause=0):
        self.answer(200, {"Content-Length": announced or size}, b"")
        for start in range(0, size, len(BLOCK)):
            self.wfile.write(BLOCK[: size - start])
            time.sleep(pause)

    def do_GET(self):
        name, _, rest = self.path.partition("?")[0][1:].partition("/")
        password = "Basic " + base64.b64encode(b"alice:sesame").decode()
        if name == "file":
            self.send_file(int(rest or ENDLESS))
        elif name == "slow":
            self.send_file(ENDLESS, pause=0.05)
        elif name == "cut":
            self.send_file(int(rest), announced=ENDLESS)
        elif name == "private":
            allowed = self.headers["Authorization"] == password and "token=abracadabra" in self.path
            self.send_file(ENDLESS) if allowed else self.answer(401, {})
        elif name == "to":
            self.answer(302, {"Location": rest})
        elif name == "loop":
            self.answer(302, {"Location": "/loop"})
        elif name == "stuck":
            self.rfile.read()
        else:
            self.answer(404, {})

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


def main(address, certificate=None):
    Server.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server = Server((address, 0), Handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
