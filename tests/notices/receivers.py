"""A real web server and a real SMTP server on loopback, which keep what they are sent."""

import base64
import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(bytes(range(224, 256))).decode()


class WebServer:
    def __init__(self):
        self.taken, self.tried = [], []
        self.status, self.largest = 200, 10**9
        self.answering = threading.Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = dict(self.headers), self.rfile.read(int(self.headers["content-length"]))
                status = 413 if len(request[1]) > receiver.largest else receiver.status
                receiver.tried.append(request)
                receiver.answering.wait()
                if status == 200:
                    receiver.taken.append(request)
                self.send_response(status)
                self.send_header("location", "/elsewhere")
                self.send_header("content-length", "2")
                self.end_headers()
                self.wfile.write(b"ok")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a sender that was killed
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}/hooks/t0ps3cret#{SECRET}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def bodies(self):
        return [json.loads(body) for _, body in self.taken]

    @property
    def notices(self):
        """Those of every message, each message verified by the reference library."""
        verified = [Webhook(SECRET).verify(body, headers) for headers, body in self.taken]
        return [notice for message in verified for notice in message["data"]["notices"]]

    @property
    def kinds(self):
        return [notice["kind"] for notice in self.notices]


class MailServer:
    def __init__(self):
        self.taken, self.reply = [], "250 OK"
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        self._controller = Controller(self, hostname="127.0.0.1", port=port, server_hostname="localhost")
        self.url = f"mailto://127.0.0.1:{port}?from=desk@example.org&to=staff@example.org"

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("250"):
            self.taken.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.reply

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()
