"""Offer what the trap was taught as a bundle, and accept another trap's.

A bundle arrives in pieces. The server stores a request's whole body before any token is checked,
so a larger limit on requests would let a stranger fill the trap's disk.
"""

import io
import tempfile
import threading
from pathlib import Path
from typing import IO

from flask import Blueprint, Response, abort, flash, request, send_file

from trapline.service.taught_bundles import accept_bundle, bundle_archive
from trapline.web.page.context import PageContext
from trapline.web.page.review.editing import author

MAX_UPLOAD_BYTES = 100_000_000


class _Upload:
    """The one upload in progress. The first piece of another replaces it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._turn = folder, threading.Lock()
        self._name: str | None = None
        self._file: IO[bytes] = io.BytesIO()

    def add(self, name: str, offset: int, piece: bytes, size: int) -> IO[bytes] | None:
        """Store a piece. If it is the last, return the whole file, which the caller closes."""
        if max(size, offset + len(piece)) > MAX_UPLOAD_BYTES:
            abort(413, f"The page takes a bundle of up to {MAX_UPLOAD_BYTES // 1_000_000} MB.")
        with self._turn:
            if offset == 0:
                self._file.close()
                self._name, self._file = name, tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            if (name, offset) != (self._name, self._file.tell()):
                abort(409, "The upload was interrupted. Choose the file again.")
            self._file.write(piece)
            if self._file.tell() < size:
                return None
            whole, self._name, self._file = self._file, None, io.BytesIO()
        whole.seek(0)
        return whole


def add_routes(tab: Blueprint, context: PageContext) -> None:
    upload = _Upload(context.config.state)

    @tab.get("/bundle.zip")
    def download_bundle() -> Response:
        with context.store() as db:
            archive = io.BytesIO(bundle_archive(db, context.config))
        name = f"taught-{context.config.trap_id}-{context.today()}.zip"
        return send_file(archive, "application/zip", as_attachment=True, download_name=name)

    @tab.post("/bundle")
    def upload_bundle() -> tuple[str, int]:
        """Take the piece at `offset` of a file of `size` bytes. A small file needs neither."""
        piece, asked = request.get_data(), request.args
        offset, size = asked.get("offset", 0, int), asked.get("size", len(piece), int)
        try:
            if whole := upload.add(asked.get("upload", ""), offset, piece, size):
                with whole:
                    flash(accept_bundle(context.config, whole, author()))
        except OSError as error:
            abort(507, f"The bundle could not be saved: {error.strerror}.")
        return "", 204
