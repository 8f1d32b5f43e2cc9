"""Install: a live view with a focus meter, and the list of `trapline check`."""

import base64
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import segno
from flask import Blueprint, render_template

from trapline import clock
from trapline.config import TrapConfig
from trapline.config.address import is_loopback
from trapline.errors import StoreError
from trapline.service.checks import Check, machine_checks
from trapline.web.page.context import PageContext

_NAMES = ("camera", "focus", "light", "model", "back end", "disk", "clock", "broker")
_REPEAT_S = 20.0


class _SlowChecks:
    """Runs the machine's checks in a thread, since they read the store and wait for the broker."""

    def __init__(self, config: TrapConfig) -> None:
        self._config, self._running = config, threading.Lock()
        self._checks: dict[str, Check] = {}
        self._done_s = -float("inf")

    def latest(self) -> list[Check]:
        age_s = time.monotonic() - self._done_s
        if age_s > _REPEAT_S and self._running.acquire(blocking=False):
            # What passed on an earlier visit says nothing of now.
            self._checks = self._checks if age_s < 2 * _REPEAT_S else {}
            threading.Thread(target=self._run, daemon=True).start()
        return list(self._checks.values())

    def _run(self) -> None:
        try:
            for check in machine_checks(self._config):
                self._checks = {**self._checks, check.name: check}
        finally:
            self._done_s = time.monotonic()
            self._running.release()


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("install", __name__, url_prefix="/install")
    slow_checks = _SlowChecks(context.config)

    @tab.get("")
    def show() -> str:
        link = None if is_loopback(context.access.address.host) else context.access.links()[0]
        code = link and segno.make_qr(link).svg_data_uri(scale=6, light="white")
        return render_template("install.html", names=_NAMES, link=link, code=code)

    @tab.get("/live")
    def live() -> dict[str, Any]:
        """Return the live view, and the checks that have finished so far."""
        view, status = context.live_state.view(), context.live_state.status()
        seen = _with_status(context, view.checks) if view else []
        checks = [*seen, *status.model_checks, *slow_checks.latest()]
        taken = view.time if view else None
        return {
            "checks": [asdict(check) for check in checks],
            "is_camera": status.next_capture is not None,
            "age_s": (clock.now() - clock.parse(taken)).total_seconds() if taken else None,
            "focus": view and view.focus,
            "picture": _data_url(view.picture if view else None),
            "detail": _data_url(view.detail if view else None),
        }

    return tab


def _with_status(context: PageContext, checks: list[Check]) -> list[Check]:
    """Fail the camera while the trap is blind, even if this one picture shows no fault."""
    with suppress(StoreError):
        status = context.status()
        if status.is_fault and all(check.result != "fail" for check in checks):
            detail = status.detail
            if context.live_state.status().next_capture:
                detail += "; the live view is good, so the next photo may clear this"
            fault = Check("camera", "fail", detail, status.remedy or None)
            return [fault if check.name == "camera" else check for check in checks]
    return checks


def _data_url(jpeg: bytes | None) -> str | None:
    """Embed a JPEG in the answer, so that it arrives together with its focus score."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else None
