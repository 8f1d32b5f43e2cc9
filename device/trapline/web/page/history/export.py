"""The single catches as CSV, sent while they are read."""

import codecs
import io
from collections.abc import Iterator
from itertools import islice

from flask import Blueprint, Response, abort, request
from werkzeug.utils import secure_filename

from trapline.reports.catches import catch_rows
from trapline.store.cards import real_card_id
from trapline.store.database import read_store
from trapline.text import write_csv
from trapline.web.page.context import PageContext

_ROWS_A_PIECE = 500


def add_routes(tab: Blueprint, context: PageContext) -> None:
    def pieces(card_id: str | None) -> Iterator[bytes]:
        # Without this mark, Excel does not take the file for UTF-8.
        yield codecs.BOM_UTF8
        with read_store(context.config.state) as db:
            rows = catch_rows(db, card_id)
            while piece := list(islice(rows, _ROWS_A_PIECE)):
                write_csv(text := io.StringIO(), piece)
                yield text.getvalue().encode()

    @tab.get("/catches.csv")
    def catches() -> Response:
        with context.store() as db:
            card_id = real_card_id(db, asked := request.args.get("card", ""))
        if asked and not card_id:
            abort(404, "The ledger has no such card.")
        card = f"-card-{card_id}" if card_id else ""
        name = secure_filename(f"catches-{context.config.trap_id}{card}-{context.today()}.csv")
        response = Response(pieces(card_id), mimetype="text/csv")
        response.headers.set("Content-Disposition", "attachment", filename=name)
        return response
