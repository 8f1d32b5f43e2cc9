"""Review's pictures and downloads."""

import tempfile

import simplejpeg
from flask import Blueprint, Response, abort, request, send_file

from trapline.review.export import ReviewedSet
from trapline.store.crops import crop_of
from trapline.vision.crop import cut_square
from trapline.vision.photo import encode_jpeg
from trapline.vision.scale import resize
from trapline.vision.teaching.features import PICTURE_MARGIN
from trapline.web.page.context import PageContext

TILE_MARGIN, _TILE_PX = 1.35, 144


def add_routes(tab: Blueprint, context: PageContext) -> None:
    @tab.get("/crop/<catch_id>.jpg")
    def crop(catch_id: str) -> Response:
        with context.store() as db:
            jpeg = crop_of(db, catch_id)
        if jpeg is None:
            abort(404, "No picture of this catch is stored.")
        if "whole" not in request.args:
            pixels = simplejpeg.decode_jpeg(jpeg, "BGR")
            middle = len(pixels) / 2
            tile = cut_square(pixels, middle, middle, len(pixels) * TILE_MARGIN / PICTURE_MARGIN)
            side = min(len(tile), _TILE_PX)
            jpeg = encode_jpeg(resize(tile, side, side), quality=80)
        return Response(
            jpeg, headers={"Cache-Control": "private, max-age=600"}, mimetype="image/jpeg"
        )

    @tab.get("/reviewed.zip")
    def export() -> Response:
        # The response closes it once it is sent.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        with context.store() as db:
            ReviewedSet(db).write_zip(file)
        file.seek(0)
        name = f"reviewed-{context.config.trap_id}-{context.today()}.zip"
        return send_file(file, "application/zip", as_attachment=True, download_name=name)
