"""Put the trap's page together."""

import secrets

from flask import Flask

from trapline.config import TrapConfig
from trapline.service.live_state import LiveState
from trapline.web.access import Access
from trapline.web.app import create_app
from trapline.web.page import card, history, install, now, review, status, trend
from trapline.web.page.context import PageContext

_TABS = (
    ("Now", "/"),
    ("Trend", "/trend"),
    ("History", "/history"),
    ("Review", "/review"),
    ("Card", "/card"),
    ("Install", "/install"),
)


def create_page(config: TrapConfig, access: Access, live_state: LiveState) -> Flask:
    title = " · ".join(filter(None, (config.trap_id, config.site.name)))
    app = create_app(__name__, access, title, _TABS)
    context = PageContext(config, access, live_state)
    # The session holds only the answer to a change, until the next page has shown it.
    app.secret_key = secrets.token_bytes()
    app.config.update(
        SESSION_COOKIE_NAME=f"trapline-answer-{access.address.port}", SESSION_COOKIE_SAMESITE="Lax"
    )
    app.add_template_filter(context.when)
    for tab in (now, trend, history, review, card, install, status):
        app.register_blueprint(tab.routes(context))
    return app
