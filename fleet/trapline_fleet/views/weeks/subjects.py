"""What the heat table can show, and which of those it shows first."""

from collections import Counter
from collections.abc import Iterable, Mapping

from trapline.config.alerts import ALL, limit_key
from trapline_fleet.views.names import natural_key
from trapline_fleet.views.weeks.figures import UNNAMED
from trapline_fleet.views.weeks.sources import Source

_ROLE_ORDER = {"pest": 0, "unspecified": 1, "beneficial": 2}


def subjects_in(sources: Iterable[Source]) -> dict[str, str]:
    """Map what can be shown to its role. Pests come first, and the most numerous first of those."""
    caught: Counter[str] = Counter()
    told: set[tuple[str, str]] = set()
    for source in sources:
        told.update(source.roles.items())
        for subject, series in source.history.by_subject.items():
            caught[subject] += round((series.latest.number or 0) + (series.so_far.number or 0))
    # Where traps disagree, a species is a pest.
    by_concern = sorted(told, key=lambda pair: -_ROLE_ORDER.get(pair[1], 1))
    roles = {limit_key(label): role for label, role in by_concern}
    species = sorted(
        caught.keys() - {ALL, UNNAMED},
        key=lambda one: (_ROLE_ORDER.get(roles.get(one, ""), 1), -caught[one], natural_key(one)),
    )
    return {one: roles.get(one, "unspecified") for one in (*species, UNNAMED, ALL)}


def usual_subject(subjects: Mapping[str, str]) -> str:
    """Return the most numerous species that is no beneficial, or else all insects."""
    species = (one for one, role in subjects.items() if role != "beneficial" and one != UNNAMED)
    return next(species)
