"""The Cards tab: its addresses, and the limit on an upload."""

from flask import Blueprint, abort, request

from trapline_fleet.plain.process import process_for
from trapline_fleet.plain.settings import CardsConfig
from trapline_fleet.plain.uploads import Uploads
from trapline_fleet.plain.web import wording
from trapline_fleet.plain.web.position_pages import PositionPages
from trapline_fleet.plain.web.visit_pages import VisitPages
from trapline_fleet.storage.database import Database

MAX_UPLOAD_MB = 60
_TOO_LARGE = (
    f"The limit is {MAX_UPLOAD_MB} MB for both photos together. Send one side at a time, or set "
    "the camera to a smaller size: 12 megapixels are enough."
)


def cards_blueprint(database: Database, config: CardsConfig) -> Blueprint:
    tab = Blueprint("plain", __name__, "static", "/static", "templates", "/cards")
    positions = PositionPages(database)
    visits = VisitPages(database, Uploads(database, process_for(config.model), config.max_mb))
    tab.add_url_rule("", "positions", positions.listing)
    tab.add_url_rule("", "add", positions.add, methods=["POST"])
    tab.add_url_rule("/position", "position", positions.one)
    tab.add_url_rule("/position", "edit", positions.edit, methods=["POST"])
    tab.add_url_rule("/plain-cards.csv", "csv", positions.csv)
    tab.add_url_rule("/upload", "upload", visits.upload, methods=["POST"])
    tab.add_url_rule("/visit", "visit", visits.one)
    tab.add_url_rule("/visit", "decide", visits.decide, methods=["POST"])
    tab.add_url_rule("/picture", "picture", visits.picture)
    tab.before_request(_allow_photos)
    tab.context_processor(
        lambda: {"say": wording, "max_mb": MAX_UPLOAD_MB, "too_large": _TOO_LARGE}
    )
    return tab


def _allow_photos() -> None:
    """Raise the limit on a request's size. This runs once its token has been checked."""
    if request.endpoint == "plain.upload":
        request.max_content_length = MAX_UPLOAD_MB * 1_000_000
        if (request.content_length or 0) > request.max_content_length:
            abort(413, _TOO_LARGE)
