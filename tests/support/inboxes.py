"""Real servers on loopback for notifications to arrive at: mail, and a webhook or ntfy."""

import base64
import email
import email.policy
import json
import threading
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support.broker import free_port

SECRET = "s3cr3t-t0k3n"


class Received(NamedTuple):
    title: str
    body: str
    jpeg: bytes | None


class Webhook:
    """It also stands in for ntfy and chats. Until it is started, its port refuses connections."""

    def __init__(self, port=None):
        self.port = port or free_port()
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.port}/{SECRET}"
        self.ntfy_url = f"ntfy://127.0.0.1:{self.port}/{SECRET}"
        self.received, self.tries = [], 0
        # From a message to the status that it gets. While `answers` is clear, the server hangs.
        self.status_of, self.answers = lambda _: 200, threading.Event()
        self.answers.set()
        self._server = None

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = _read(self.headers, self.rfile.read(int(self.headers["Content-Length"])))
                hook.tries += 1
                hook.answers.wait()
                if (status := hook.status_of(message)) == 200:
                    hook.received.append(message)
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self):
        self.answers.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def titles(self):
        return [one.title for one in self.received]


def _read(headers, data):
    if "X-Message" in headers:
        title, body = (make_header(decode_header(headers[key])) for key in ("X-Title", "X-Message"))
        return Received(str(title), str(body), data)
    fields = json.loads(data)
    if "embeds" in fields:
        return Received(fields["embeds"][0]["title"], fields["embeds"][0]["description"], None)
    if text := fields.get("content") or fields.get("text"):
        return Received(*text.splitlines(), None)
    pictures = [base64.b64decode(one["base64"]) for one in fields.get("attachments", ())]
    return Received(fields["title"], fields["message"], next(iter(pictures), None))


class MailServer:
    """It asks for a password, and knows everyone but those in `unknown`."""

    def __init__(self, port=None):
        self.port = port or free_port()
        self.mails, self.unknown = [], set()
        self._server = None

    def url(self, to="grower@example.org", password=SECRET):
        sender = "from=trap@example.org&mode=insecure"
        return f"mailto://trap:{password}@127.0.0.1:{self.port}?{sender}&to={to}"

    def start(self):
        def log_in(*arguments):
            return AuthResult(success=arguments[-1].password == SECRET.encode(), handled=False)

        options = {"authenticator": log_in, "auth_require_tls": False}
        self._server = Controller(self, hostname="127.0.0.1", port=self.port, **options)
        self._server.start()
        return self

    def stop(self):
        if self._server:
            self._server.stop()

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    @property
    def received(self):
        return [
            Received(
                mail["Subject"],
                mail.get_body().get_content().removesuffix("\r\n"),
                next((one.get_content() for one in mail.iter_attachments()), None),
            )
            for mail in self.mails
        ]
