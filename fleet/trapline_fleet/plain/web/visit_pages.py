"""Upload a card, see it marked, and accept it, discard it or take it back."""

from typing import Any

import sqlalchemy as sa
from flask import abort, redirect, render_template, request, url_for
from werkzeug import Response

from trapline.errors import ChangeError
from trapline_fleet.plain import changes, times
from trapline_fleet.plain.choices import choices_of
from trapline_fleet.plain.positions import in_order
from trapline_fleet.plain.records import INK, Photo, Position, Visit
from trapline_fleet.plain.uploads import Uploads
from trapline_fleet.plain.web.asked import asked_position, asked_visit
from trapline_fleet.plain.web.marked import marked, table_of
from trapline_fleet.storage import visits
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.photos import find_part
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.views.names import site_key
from trapline_fleet.web.asking import asked_text


class VisitPages:
    def __init__(self, database: Database, uploads: Uploads) -> None:
        self._database, self._uploads = database, uploads

    def upload(self) -> Response:
        with self._database.reading() as connection:
            position = asked_position(connection)
        streams = [file.stream for _, file in request.files.items(multi=True) if file.filename]
        if not 1 <= len(streams) <= 2:
            abort(400, "Choose one photo of the card, or one of each of its two sides.")
        visit_id, is_new = self._uploads.receive(position, streams)
        return redirect(url_for(".visit", id=visit_id, again=None if is_new else position.id), 303)

    def one(self, refusal: str | None = None) -> str:
        self._uploads.compare(asked_text("id"))
        with self._database.reading() as connection:
            position, visit = asked_visit(connection)
            photos, zone = changes.photos_of(connection, visit), fleet_zone(connection)
            details = (_accepted if visit.card else _waiting)(connection, position, visit, photos)
        labels, new = list(visit.roles), details.pop("new")
        return render_template(
            "plain/accepted.html" if visit.card else "plain/waiting.html",
            pictures=[marked(photo, rows, labels) for photo, rows in zip(photos, new, strict=True)],
            table=table_of(photos, new, labels),
            **{"position": position, "visit": visit, "zone": zone, "refusal": refusal, **details},
        )

    def decide(self) -> Response | tuple[str, int]:
        form, version = request.form, request.form.get("version", type=int)
        try:
            with visits.changing_positions(self._database) as connection:
                if form["do"] == "discard" and not visits.find_visit(connection, asked_text("id")):
                    return redirect(url_for(".positions"), 303)
                position, visit = asked_visit(connection)
                if form["do"] == "accept":
                    typed = (form.get(key, "") for key in ("card", "taken", "hung"))
                    answer = changes.Answer(version, *typed)
                    changes.accept(connection, position, visit, answer, fleet_zone(connection))
                    return redirect(url_for(".visit", id=visit.id), 303)
                if form["do"] == "discard":
                    changes.discard(connection, visit)
                elif form["do"] == "take-back":
                    changes.take_back(connection, position, visit, version)
        except ChangeError as error:
            return self.one(str(error)), 409
        return redirect(url_for(".position", id=position.id), 303)

    def picture(self) -> Response:
        with self._database.reading() as connection:
            jpeg = asked_text("part") != INK and find_part(
                connection, asked_text("id"), asked_text("part")
            )
        if not jpeg:
            abort(404, "That picture is no longer kept.")
        return Response(
            jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=600"}
        )


def _waiting(
    connection: sa.Connection, position: Position, visit: Visit, photos: list[Photo]
) -> dict[str, Any]:
    last, zone = changes.last_visit(connection, position), fleet_zone(connection)
    choices = choices_of(visit, photos, last)
    is_known = len(choices) == 1 and choices[0].card is not None
    is_late = visit.shows_earlier_card or times.is_out_of_order(visit, last, zone)
    # Until it is known which card this is, every insect is marked alike.
    plans = choices[0 if is_known else -1].plans
    return {
        "new": [plan.new for plan in plans],
        "choices": choices,
        "is_known": is_known,
        "last": last,
        "later": visits.accepted_visits(connection, position.id, since=visit.taken)
        if is_late
        else [],
        "taken": times.date_at(visit.taken, zone),
    }


def _accepted(
    connection: sa.Connection, position: Position, visit: Visit, photos: list[Photo]
) -> dict[str, Any]:
    at_site = in_order(
        one
        for one in visits.read_positions(connection)
        if one == position or (site_key(one.site) == site_key(position.site) and not one.retired)
    )
    return {
        "new": [photo.new for photo in photos],
        "later": visits.accepted_visits(connection, position.id, since=visit.taken)[:-1],
        "following": next(iter(at_site[at_site.index(position) + 1 :]), None),
    }
