"""The list of positions, each position's own page, and their table as CSV."""

import io
import time
from datetime import datetime

from flask import redirect, render_template, request, send_file, url_for
from werkzeug import Response

from trapline.text import Cell, species_columns, write_csv
from trapline_fleet.plain import positions
from trapline_fleet.plain.records import DAY_S
from trapline_fleet.plain.web.asked import asked_position
from trapline_fleet.storage import visits
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.names import matches, natural_key
from trapline_fleet.web.asking import LAST_PAGE, asked_number, asked_text

POSITIONS_A_PAGE, VISITS_A_PAGE = 100, 60
_COLUMNS = ("position", "site", "from", "to", "days_exposed", "sides", "card_sides")


class PositionPages:
    def __init__(self, database: Database) -> None:
        self._database = database

    def listing(self) -> str:
        with self._database.reading() as connection:
            everyone = positions.in_order(visits.read_positions(connection))
            waiting, zone = visits.waiting_visits(connection), fleet_zone(connection)
            sites = {trap.site for trap in read_traps(connection).values()}
        sites |= {one.site for one in everyone}
        shown = [one for one in everyone if matches(asked_text("q"), one.site, one.name)]
        shown.sort(key=lambda one: one.retired)
        by_id, page = {one.id: one for one in everyone}, asked_number("page", LAST_PAGE)
        return render_template(
            "plain/positions.html",
            listed=shown[page * POSITIONS_A_PAGE :][:POSITIONS_A_PAGE],
            has_more=len(shown) > (page + 1) * POSITIONS_A_PAGE,
            waiting=[(by_id[visit.position_id], visit) for visit in waiting],
            sites=sorted(filter(None, sites), key=natural_key),
            **{"page": page, "zone": zone, "number": len(everyone), "now": time.time()},
        )

    def add(self) -> Response:
        name, site = (request.form.get(key, "") for key in ("name", "site"))
        with visits.changing_positions(self._database) as connection:
            position = positions.add_position(connection, name, site)
        return redirect(url_for(".position", id=position.id), 303)

    def one(self) -> str:
        first = (page := asked_number("page", LAST_PAGE)) * VISITS_A_PAGE
        with self._database.reading() as connection:
            position, zone = asked_position(connection), fleet_zone(connection)
            accepted = visits.accepted_visits(connection, position.id, first + VISITS_A_PAGE + 1)
            waiting = visits.waiting_visits(connection)
        return render_template(
            "plain/position.html",
            accepted=accepted[first:][:VISITS_A_PAGE],
            has_more=len(accepted) > first + VISITS_A_PAGE,
            waiting=[(position, one) for one in waiting if one.position_id == position.id],
            **{"position": position, "page": page, "zone": zone},
        )

    def edit(self) -> Response:
        form = request.form
        with visits.changing_positions(self._database) as connection:
            position = asked_position(connection)
            if "retired" in form:
                position.retired = form["retired"] == "yes"
                visits.save_position(connection, position)
            else:
                positions.rename_position(connection, position, form["name"], form["site"])
        return redirect(url_for(".position", id=position.id), 303)

    def csv(self) -> Response:
        """Send a row for each time between two readings, of one position or of all."""
        with self._database.reading() as connection:
            zone, is_one = fleet_zone(connection), bool(asked_text("id"))
            chosen = [asked_position(connection)] if is_one else visits.read_positions(connection)
            exposures = visits.read_exposures(connection, [one.id for one in chosen], 0)
        labels = sorted({key for some in exposures.values() for one in some for key in one.counts})
        species = species_columns(labels, (*_COLUMNS, "abstentions"))
        rows: list[list[Cell]] = [[*_COLUMNS, *species, "abstentions"]]
        for position in positions.in_order(chosen):
            for start, end, counts, abstentions, sides, card_sides, _ in exposures[position.id]:
                span = (
                    datetime.fromtimestamp(round(one), zone).isoformat() for one in (start, end)
                )
                effort = round((end - start) / DAY_S, 2), float(sides), card_sides
                numbers = *map(counts.get, labels), abstentions
                rows.append([position.name, position.site, *span, *effort, *numbers])
        write_csv(text := io.StringIO(), rows)
        # Excel reads UTF-8 only after a byte-order mark.
        file = io.BytesIO(text.getvalue().encode("utf-8-sig"))
        return send_file(file, "text/csv", as_attachment=True, download_name="plain-cards.csv")
