"""Ask the application before a large body is read. Waitress by itself reads all of it first.

The application's `before_request` functions decide, from the headers alone. They may refuse the
request, or raise its `max_content_length` above the usual limit.
"""

from copy import copy
from typing import Any

from flask import Flask, request
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error
from werkzeug.exceptions import HTTPException


def channel_for(app: Flask) -> type[HTTPChannel]:
    class Parser(HTTPRequestParser):
        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if self.chunked or self.content_length >= self.adj.max_request_body_size:
                _ask(app, self)

    class Channel(HTTPChannel):
        parser_class = Parser

    return Channel


def _ask(app: Flask, parser: Any) -> None:
    """Give a request the limit that the application allows it, or end it with the refusal."""
    environ = {f"HTTP_{name}": value for name, value in parser.headers.items()} | {
        "REQUEST_METHOD": parser.command,
        "PATH_INFO": parser.path,
        "CONTENT_LENGTH": str(parser.content_length),
        "SERVER_NAME": "",
        "wsgi.url_scheme": "http",
    }
    try:
        with app.request_context(environ):
            app.preprocess_request()
            limit = request.max_content_length
    except HTTPException as refusal:
        parser.error = error = Error(refusal.description or "")
        error.code, error.reason = refusal.code or 400, refusal.name
        parser.content_length, parser.completed = 0, True
        return
    if limit and limit > parser.adj.max_request_body_size:
        # The settings are shared by all requests, and waitress refuses a body of just its limit.
        parser.adj = copy(parser.adj)
        parser.adj.max_request_body_size = limit + 1
