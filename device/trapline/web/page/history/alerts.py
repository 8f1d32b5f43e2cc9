"""The alerts that were raised: when each began and passed, and whether anyone was told."""

from flask import Blueprint, render_template

from trapline.alerts.remedies import TITLES
from trapline.store.past_alerts import alert_history
from trapline.web.page.context import PageContext

_ALERTS_A_PAGE = 50


def add_routes(tab: Blueprint, context: PageContext) -> None:
    @tab.get("/alerts")
    @tab.get("/alerts/before/<int(max=1000000000000):before_id>")
    def alerts(before_id: int | None = None) -> str:
        with context.store() as db:
            found = alert_history(db, _ALERTS_A_PAGE + 1, before_id)
            return render_template(
                "history/alerts.html",
                alerts=found[:_ALERTS_A_PAGE],
                has_more=len(found) > _ALERTS_A_PAGE,
                titles=TITLES,
                is_notifying=bool(context.config.notify.urls),
            )
