"""The list of species, each species' own page, and the list of changes."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from trapline.ledger.labels import of_models
from trapline.review.export import ReviewedSet
from trapline.review.rounds import INSTRUCTIVE
from trapline.review.teaching import is_learning, most_instructive, progress
from trapline.store.edits import latest_edits
from trapline.store.piles import pile_sizes
from trapline.store.species import forgotten, roles
from trapline.web.page.context import PageContext
from trapline.web.page.review.bundles import MAX_UPLOAD_BYTES
from trapline.web.page.review.editing import author, bar_of, edit

_CHANGES_SHOWN = 100


def add_routes(tab: Blueprint, context: PageContext) -> None:
    @tab.get("/species")
    def species(refusal: str | None = None) -> str:
        """Show the species that the address names, or else all of them."""
        with context.store() as db:
            role_of, label = roles(db), request.args.get("label", "")
            return render_template(
                "review/one_species.html" if label in role_of else "review/species.html",
                label=label,
                roles=role_of,
                of_models=of_models(db),
                forgotten=forgotten(db),
                sizes=pile_sizes(db),
                taught={one.label: one for one in progress(db)},
                is_learning=is_learning(db),
                instructive=most_instructive(db, label, INSTRUCTIVE),
                max_bundle_bytes=MAX_UPLOAD_BYTES,
                reviewed=ReviewedSet(db),
                refusal=refusal,
                **bar_of(db),
            )

    @tab.post("/species")
    def change_species() -> ResponseReturnValue:
        form, label = request.form, request.args.get("label", "")
        if "to" in form:
            refusal = edit(context, "rename", label=label, to=form["to"])
        elif "into" in form:
            refusal = edit(context, "merge", label=label, into=form["into"])
        elif "role" in form:
            refusal = edit(
                context, "set_role", label=label, role=form["role"], seen=form.get("seen")
            )
        else:
            refusal = edit(context, "forget", label=label, is_forgotten="learn" not in form)
        if refusal:
            return species(refusal), 400
        return redirect(url_for(".species", label=label or None), 303)

    @tab.get("/changes")
    def changes(refusal: str | None = None) -> str:
        with context.store() as db:
            edits = latest_edits(db, _CHANGES_SHOWN)
            return render_template("review/changes.html", edits=edits, me=author(), refusal=refusal)

    @tab.post("/changes")
    def undo() -> ResponseReturnValue:
        if refusal := context.change("undo_edit", edit=request.form.get("undo", 0, int)):
            return changes(refusal), 400
        return redirect(url_for(".changes"), 303)
