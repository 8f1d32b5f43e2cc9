"""A Flask application with the access rules, the base template and the shared assets."""

import hashlib
import hmac
from collections.abc import Sequence
from urllib.parse import urlsplit

from flask import Blueprint, Flask, abort, redirect, render_template, request
from werkzeug import Response
from werkzeug.exceptions import HTTPException, InternalServerError

from trapline.errors import StoreError, TraplineError
from trapline.web.access import Access

MAX_REQUEST_BYTES = 200_000
COOKIE_AGE_S = 365 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under "no-referrer" a browser hides the Origin of the page's own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(
    import_name: str, access: Access, title: str, tabs: Sequence[tuple[str, str]] = ()
) -> Flask:
    """Make an app whose templates extend `base.html`. `tabs` has each tab's text and path."""
    app = Flask(import_name)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(site_title=title, tabs=tabs)
    app.register_blueprint(Blueprint("shared", __name__, "static", "/assets", "templates"))
    app.before_request(lambda: _check_access(access))
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _error_page)
    app.register_error_handler(TraplineError, _error_page)
    return app


def _check_access(access: Access) -> Response | None:
    try:
        host = urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        host = ""
    if not access.knows_host(host):
        abort(403, f"This page does not go by the name {host!r}. Open it by its address.")
    if request.method not in ("GET", "HEAD") and _is_cross_site():
        abort(403, "Another site asked for this change, so it was not made.")
    return _require_token(access.token()) if access.needs_token else None


def _is_cross_site() -> bool:
    """Return whether a browser says that another site sent this. Scripts send neither header."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin not in (None, f"http://{request.host}", f"https://{request.host}")


def _require_token(token: str) -> Response | None:
    def is_right(given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(), token.encode())

    # A host's ports share their cookies, and may be different traps.
    cookie = "trapline-" + hashlib.sha256(token.encode()).hexdigest()[:8]
    if request.method == "GET" and is_right(request.args.get("token")):
        # So that the token leaves the address bar. "Strict" would fail a link from another app.
        response = redirect("/", 303)
        response.set_cookie(cookie, token, COOKIE_AGE_S, httponly=True, samesite="Lax")
        return response
    bearer = request.authorization.token if request.authorization else None
    if request.endpoint == "shared.static" or any(
        map(is_right, (request.cookies.get(cookie), bearer))
    ):
        return None
    abort(401, "This page needs its access token. Scan its QR code, or open its whole link.")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    # Old numbers must never pass for present ones.
    response.headers.setdefault("Cache-Control", "no-store")
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _error_page(error: Exception) -> tuple[str, int]:
    if isinstance(error, InternalServerError):
        status, reason = 500, "This page has failed. The log says why."
    elif isinstance(error, HTTPException):
        status, reason = error.code or 500, error.description or error.name
    else:
        status, reason = 503 if isinstance(error, StoreError) else 400, str(error)
    return render_template("refusal.html", reason=reason, shut_out=status in (401, 403)), status
