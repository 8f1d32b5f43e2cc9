"""The bar under Review's pages: its names and its Undo, and the change that each one asks for."""

import secrets
from typing import Any

from flask import Response, request
from sqlite_utils import Database

from trapline.ledger.edits import EditAction
from trapline.ledger.labels import known_label, of_models
from trapline.store.edits import latest_edits
from trapline.store.species import roles
from trapline.web.app import COOKIE_AGE_S
from trapline.web.page.context import PageContext

_COOKIE = "trapline-author"


def author() -> str:
    """Return the browser's random name, by which Undo means its own last change."""
    return request.cookies.get(_COOKIE, "")[:40]


def name_the_browser(response: Response) -> Response:
    if not author() and response.mimetype == "text/html":
        name = secrets.token_hex(8)
        response.set_cookie(_COOKIE, name, COOKIE_AGE_S, httponly=True, samesite="Lax")
    return response


def bar_of(db: Database) -> dict[str, Any]:
    """Return what the bar shows. People's species come first, and the newest of them in front."""
    labels, theirs = list(roles(db)), of_models(db)
    return {
        "labels": [one for one in labels[::-1] if one not in theirs]
        + [one for one in labels if one in theirs],
        "last_edit": next(iter(latest_edits(db, 1, author())), None),
    }


def edit(context: PageContext, action: EditAction, **details: object) -> str | None:
    """Ask for a change, or for the undo if that is what was pressed. Return any refusal."""
    if "undo" in request.form:
        return context.change("undo_edit", edit=request.form.get("undo", 0, int))
    if "label_is_known" in request.form and (label := request.form.get("label")):
        with context.store() as db:
            # A stale button would bring the old name back, as a second species.
            if known_label(db, label) is None:
                return f"{label} has been renamed or merged elsewhere; choose again"
    return context.change(action, author=author(), **details)


def chosen_name() -> dict[str, str]:
    """Return the name that was pressed, or else the one that was typed with its role."""
    form = request.form
    label = form.get("label") or form.get("new_label", "")
    return {"label": label, "role": form.get("role", "unspecified")}


def judge(context: PageContext, catches: list[str]) -> str | None:
    """Do to catches what the pressed button says. Return any refusal."""
    form = request.form
    seen = {one: form[f"seen {one}"] for one in catches if f"seen {one}" in form}
    if "skip" in form or "take_back" in form:
        return edit(context, "skip" if "skip" in form else "take_back", catches=catches, seen=seen)
    if "reject" in form:
        return edit(context, "reject", catches=catches, seen=seen, label=form["reject"])
    return edit(context, "name", catches=catches, seen=seen, **chosen_name())
