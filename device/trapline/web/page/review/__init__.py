"""Review: name what the trap would not, correct what it got wrong, and teach it."""

from flask import Blueprint

from trapline.ledger.labels import MAX_LABEL_CHARS, spoken
from trapline.store.piles import Pile
from trapline.store.verdicts import OTHER
from trapline.vision.results import DEBRIS
from trapline.web.page.context import PageContext
from trapline.web.page.review import adding, bundles, files, pictures, species
from trapline.web.page.review.editing import name_the_browser


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("review", __name__, url_prefix="/review")
    shared = {"DEBRIS": DEBRIS, "OTHER": OTHER, "Pile": Pile, "MAX_LABEL_CHARS": MAX_LABEL_CHARS}
    tab.context_processor(lambda: shared)
    tab.add_app_template_filter(spoken)
    tab.after_request(name_the_browser)
    for part in (pictures, adding, species, files, bundles):
        part.add_routes(tab, context)
    return tab
