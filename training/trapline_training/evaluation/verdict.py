"""Turn the figures into an answer: can this bundle be trusted?"""

from typing import Any, Literal, NamedTuple

from trapline_training.evaluation.intervals import MIN_GROUPS, Figure, share

Outcome = Literal["pass", "unproven", "fail"]
MAX_STRANGERS_NAMED = 0.05
MAX_MISNAMED = 0.05
# Of the names that it gives. Labels miss a few insects, so some of these names are right.
MAX_WRONG_NAMES = 0.1
MIN_NAMED = 0.8
MAX_COUNT_ERROR = 0.15
# Fewer insects of a species than this say little about it.
MIN_INSECTS = 20
# Two sets of strangers that can fail a bundle, but prove nothing. The first holds no insects, and
# the second only what is plainly unlike its species, which may all be glints.
DEBRIS_SET, FOUND_SET = "labelled debris", "unlabelled by-catch (model-labelled)"
HEADLINES: dict[Outcome, str] = {
    "pass": "Trust it on photos like these.",
    "unproven": "Not proven yet: check its counts by eye before you act on them.",
    "fail": "Do not act on its counts yet.",
}


class Check(NamedTuple):
    question: str
    outcome: Outcome
    finding: str
    remedy: str


def verdict(figures: dict[str, Any]) -> dict[str, Any]:
    checks = [
        *_on_photos(figures),
        *_on_strangers(figures),
        *_on_names(figures),
        *_on_known(figures),
        *_on_counts(figures),
    ]
    if flaw := figures["flaw"]:
        checks.insert(0, Check("Is it a fair test?", "unproven", f"No: {flaw}.", _MORE))
    outcome = next(one for one in reversed(HEADLINES) if one in {c.outcome for c in checks})
    return {
        "outcome": outcome,
        "headline": HEADLINES[outcome],
        "checks": [check._asdict() for check in checks],
    }


_MORE = "Label more cards, and run `trapline evaluate` on them."
_MEND = "Look at the mistakes, correct any wrong labels, add examples, and train for longer."


def _at_most(question: str, figure: Figure, limit: float, finding: str, remedy: str) -> Check:
    """Hold a share to a limit. It passes only if its whole interval is within twice the limit."""
    finding = f"{figure['count']} of {figure['of']} {finding}; the limit is {limit:.0%}."
    if figure["value"] > limit:
        return Check(question, "fail", finding, remedy)
    if figure["interval"][1] > 2 * limit:
        return Check(question, "unproven", f"{finding} That is too few to be sure.", _MORE)
    return Check(question, "pass", finding, "")


def _on_photos(figures: dict[str, Any]) -> list[Check]:
    rows = (figures["cards"] or {}).get("photos", [])
    if not (faults := [row["quality"] for row in rows if row["counted"] is None]):
        return []
    finding = f"The trap refuses {len(faults)} of {len(rows)} as {', '.join(sorted(set(faults)))}."
    remedy = "They enter no figure. Mend the light or the focus, or leave them out."
    return [Check("Are the photos usable?", "unproven", finding, remedy)]


def _on_strangers(figures: dict[str, Any]) -> list[Check]:
    question = "Does it refuse strangers?"
    remedy = "Label such things as `insect` or `debris`, and train again."
    sets = figures["strangers"]
    checks = [
        _at_most(question, one["named"], MAX_STRANGERS_NAMED, f"in {name} get a name", remedy)
        for name, one in sets.items()
    ]
    if set(sets) <= {DEBRIS_SET, FOUND_SET}:
        how = "Label some by-catch as `insect`, or give pictures of other species as --strangers."
        checks.append(
            Check(question, "unproven", "No other insect was shown to it with a label.", how)
        )
    return checks


def _on_names(figures: dict[str, Any]) -> list[Check]:
    """Judge every name that it gives, to a known insect or to anything else."""
    question, cards = "Are its names right?", figures["cards"] or {}
    if "names_wrong" in cards:
        wrong, unsure = cards["names_wrong"], cards["names_unsure"]
    elif figures["decisions"] and (figures["strangers"] or len(figures["labels"]) > 1):
        mistaken = figures["decisions"]["wrong"]["count"]
        mistaken += sum(one["named"]["count"] for one in figures["strangers"].values())
        wrong, unsure = share(mistaken, mistaken + figures["decisions"]["right"]["count"]), 0
    else:
        return [Check(question, "unproven", "Nothing was shown that it could misname.", _MORE)]
    if not wrong["of"]:
        return [Check(question, "unproven", "It named nothing that has a label.", _MORE)]
    check = _at_most(question, wrong, MAX_WRONG_NAMES, "names are wrong", _MEND)
    # Were these names wrong too, it would have failed.
    if check.outcome == "pass" and wrong["count"] + unsure > MAX_WRONG_NAMES * (
        wrong["of"] + unsure
    ):
        finding = f"{check.finding} But {unsure} more went to insects with no sure label."
        return [Check(question, "unproven", finding, "Label those insects.")]
    return [check]


def _on_known(figures: dict[str, Any]) -> list[Check]:
    if not (decisions := figures["decisions"]):
        return [Check("Does it name its species?", "unproven", "None was shown to it.", _MORE)]
    right = (figures["cards"] or {}).get("named_right") or decisions["right"]
    right = right if right["of"] else decisions["right"]
    unnamed = share(right["of"] - right["count"], right["of"])
    examples = {label: one["examples"] for label, one in figures["naming"]["species"].items()}
    few = [label for label in figures["labels"] if examples.get(label, 0) < MIN_INSECTS]
    checks = [
        _at_most("Does it name most?", unnamed, 1 - MIN_NAMED, "go without their name", _MEND)
    ]
    if len(figures["labels"]) > 1:
        question, finding = "Does it tell its species apart?", "get another's name"
        checks.append(_at_most(question, decisions["wrong"], MAX_MISNAMED, finding, _MEND))
    if few:
        which = ", ".join(few) if len(few) <= 8 else f"{len(few)} species"
        finding = f"The test has fewer than {MIN_INSECTS} insects each of {which}."
        checks.append(Check("Is every species tested?", "unproven", finding, _MORE))
    return checks


def _on_counts(figures: dict[str, Any]) -> list[Check]:
    question, cards = "Are its counts right?", figures["cards"] or {}
    if "counts" not in cards:
        return [Check(question, "unproven", "No usable card was counted.", _MORE)]
    checks = []
    for label, one in cards["counts"].items():
        # A few insects either way are within the noise of a small count.
        allowed = MAX_COUNT_ERROR * max(one["labelled"], MIN_INSECTS)
        finding = f"It counts {one['counted']} {label} where {one['labelled']} are labelled."
        if abs(one["counted"] - one["labelled"]) > allowed:
            remedy = "Look at the mistakes: the labels may have missed some. Else add examples."
            checks.append(Check(question, "fail", finding, remedy))
        elif one["labelled"] >= MIN_INSECTS:
            checks.append(Check(question, "pass", finding, ""))
    if cards["groups"] < MIN_GROUPS:
        finding = f"The test has {cards['groups']} of the {MIN_GROUPS} cards or cameras it needs."
        checks.append(Check("Are there enough cards?", "unproven", finding, _MORE))
    return checks
