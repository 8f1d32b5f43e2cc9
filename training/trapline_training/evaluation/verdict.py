"""Turn the figures into an answer: can this bundle be trusted?"""

from typing import Any, Literal, NamedTuple

from trapline_training.evaluation.intervals import MIN_GROUPS, Figure, share

Outcome = Literal["pass", "unproven", "fail"]
MAX_STRANGERS_NAMED = 0.05
MAX_MISNAMED = 0.05
MIN_NAMED = 0.8
MAX_COUNT_ERROR = 0.15
# Fewer insects of a species than this say little about it.
MIN_INSECTS = 20
# The one set of strangers that holds no insects.
DEBRIS_SET = "labelled debris"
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
    if set(sets) <= {DEBRIS_SET}:
        how = "Give cards with by-catch, or pictures of other species as --strangers."
        checks.append(Check(question, "unproven", "No other insect was shown to it.", how))
    return checks


def _on_known(figures: dict[str, Any]) -> list[Check]:
    if not (decisions := figures["decisions"]):
        return [Check("Does it name its species?", "unproven", "None was shown to it.", _MORE)]
    remedy = "Look at the mistakes, correct any wrong labels, add examples, and train for longer."
    right = (figures["cards"] or {}).get("named_right") or decisions["right"]
    right = right if right["of"] else decisions["right"]
    unnamed = share(right["of"] - right["count"], right["of"])
    examples = {label: one["examples"] for label, one in figures["naming"]["species"].items()}
    few = [label for label in figures["labels"] if examples.get(label, 0) < MIN_INSECTS]
    checks = [
        _at_most("Are its names right?", decisions["wrong"], MAX_MISNAMED, "are misnamed", remedy),
        _at_most("Does it name most?", unnamed, 1 - MIN_NAMED, "go without their name", remedy),
    ]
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
