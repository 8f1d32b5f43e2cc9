"""History: a card's earlier photos, the alerts that were raised, and every single catch."""

from flask import Blueprint

from trapline.web.page.context import PageContext
from trapline.web.page.history import alerts, export, photos


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("history", __name__, url_prefix="/history")
    for part in (photos, alerts, export):
        part.add_routes(tab, context)
    return tab
