"""The trap's status, at the top of every tab, and the stamp by which a tab learns of news."""

from flask import Blueprint, render_template, request

from trapline.alerts.status import Status
from trapline.errors import StoreError
from trapline.store.outbox import last_row
from trapline.web.page.context import PageContext
from trapline.web.page.troubles import Trouble, troubles


def routes(context: PageContext) -> Blueprint:
    pages = Blueprint("status", __name__)

    @pages.app_template_global()
    def trap_news(is_full: bool) -> dict[str, str]:
        """Render the status, with a stamp that changes whenever a page's numbers would.

        In full, it also has the alerts, and says so if nothing is wrong.
        """
        try:
            with context.store() as db:
                status: Status | None = context.status()
                others = troubles(db, context.live_state.status().outage) if is_full else []
                stamp = f"{last_row(db)} {context.today()} {context.status().is_fault}"
        except StoreError as error:
            # Install must still open, since it says what to do about the disk.
            status, stamp = None, ""
            others = [Trouble("The records cannot be read", True, str(error), "look under Install")]
        notices = render_template("status.html", status=status, troubles=others, is_full=is_full)
        return {"stamp": stamp, "notices": notices}

    @pages.get("/stamp")
    def stamp() -> dict[str, str]:
        return trap_news("full" in request.args)

    return pages
