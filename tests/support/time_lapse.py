"""The truth about the real `time-lapse` photos, model-labelled by looking at every frame."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from trapline.files import find_photos
from trapline.vision.photo import read_photo

# Each insect's place from a frame on. Between two entries it moves in a straight line.
PATHS = {
    "crane fly": {0: (1445, 885)},
    "gnat 1": {1: (985, 163)},
    "gnat 2": {4: (424, 668)},
    "beetle": {
        **{4: (392, 413), 5: (365, 470), 6: (283, 495), 7: (240, 520), 9: (245, 570)},
        **{13: (205, 503), 16: (205, 560), 22: (195, 570), 25: (215, 640), 33: (173, 673)},
    },
    "gnat 3": {8: (317, 447)},
    "gnat 4": {9: (110, 585), 13: (115, 605)},
    "weevil": {
        **{9: (118, 1107), 10: (320, 1157), 12: (592, 1146), 13: (705, 1163), 14: (750, 1115)},
        **{16: (742, 1035), 24: (752, 1015)},
    },
    "gnat 5": {14: (1307, 995)},
    "gnat 6": {16: (1557, 252)},
    "midge": {16: (30, 312), 21: (132, 286), 26: (225, 243), 33: (300, 208), 43: (370, 160)},
    "gnat 7": {17: (683, 630)},
    "gnat 8": {17: (1511, 114)},
    "rove beetle": {17: (1528, 168), 18: (1555, 160), 25: (1553, 205), 28: (1590, 205)},
    "gnat 9": {18: (1290, 420)},
    "gnat 10": {21: (52, 215)},
    "gnat 11": {21: (1490, 665)},
    "gnat 12": {25: (556, 500)},
}
# Under 15 pixels long, or half out of the frame. Missing one is no fault, but counting it twice is.
SLIGHT = {
    "thrips": {
        **{7: (908, 937), 14: (880, 945), 18: (805, 851), 20: (793, 848), 22: (727, 833)},
        **{30: (727, 833), 34: (712, 955)},
    },
    "speck": {7: (328, 500)},
    "at the edge 1": {8: (1596, 107)},
    "at the edge 2": {29: (1595, 462)},
}
_NEAR_PX = 45


class Score(NamedTuple):
    missed: list[str]
    doubled: list[str]
    false: list[tuple[int, int]]
    # For each insect that was counted, how many frames after its first its catch is dated.
    late: dict[str, int]


def score_time_lapse(trap, folder):
    """Play the photos to a trap, and compare the catches that it ends with to the truth."""
    for path in find_photos(folder):
        trap.show(read_photo(path))
    paths, found, false = PATHS | SLIGHT, defaultdict(list), []
    for catch in trap.db["catches"].rows:
        frame, box = trap.first_seen[catch["id"]]
        middle = np.add(box[:2], box[2:]) / 2
        away, name = min((_distance(paths[one], frame, middle), one) for one in paths)
        if away < _NEAR_PX:
            dated = 0 if catch["already_there"] else catch["first_frame_id"] - 1
            found[name].append(dated - min(paths[name]))
        else:
            false.append(tuple(middle.astype(int).tolist()))
    doubled = [name for name, dates in found.items() if len(dates) > 1]
    late = {name: dates[0] for name, dates in found.items()}
    return Score([name for name in PATHS if name not in found], doubled, false, late)


def _distance(path, frame, point):
    place = [np.interp(frame, list(path), axis) for axis in zip(*path.values(), strict=True)]
    return np.linalg.norm(place - point)
