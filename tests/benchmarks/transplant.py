"""Move real insects onto other real cards, to see whether the card decides their names."""

import cv2
import numpy as np

from trapline.labels.photos import Mark
from trapline.vision.boxes import bounds, centres, intersection
from trapline.vision.photo import read_photo
from trapline.vision.scale import resize
from trapline_training.data.cutout import cut_out
from trapline_training.data.paste import middle_of, moved, paste, placement

PASTED_A_CARD = 40


def transplant(sources, targets, kind, vocabulary, blend):
    """Yield target cards with the sources' insects of a kind on bare spots, and their marks."""
    rng = np.random.default_rng(0)
    waiting = []
    for photo in sources:
        pixels = read_photo(photo.path)
        for mark in photo.marks:
            cutout, outline = cut_out(pixels, mark)
            if vocabulary.kind(mark.label) is kind and cutout.alpha is not None:
                share = np.ptp(outline[:, 0]) / np.ptp(cutout.outline[:, 0]) / max(pixels.shape)
                waiting.append((photo, mark, cutout, share))
    for number, start in enumerate(range(0, len(waiting), PASTED_A_CARD)):
        target = targets[number % len(targets)]
        card, marks = read_photo(target.path), []
        taken = [mark.box for mark in target.marks]
        for source, mark, cutout, share in waiting[start : start + PASTED_A_CARD]:
            # It takes up the same share of the frame as it did at home.
            for _ in range(500):
                spot = rng.uniform(0.1, 0.9, 2) * card.shape[1::-1]
                matrix = placement(middle_of(cutout), spot, share * max(card.shape))
                box = bounds(moved(cutout.outline, matrix))
                room = (box + np.array([-20, -20, 20, 20])).astype(int).clip(0)
                under = card[room[1] : room[3], room[0] : room[2]]
                bare = under.max(axis=2).min() > 70 and under.std(axis=(0, 1)).max() < 12
                if bare and not intersection(room, np.array(taken).reshape(-1, 4)).any():
                    (poisson_paste if blend == "poisson" else paste)(card, cutout, matrix, blend)
                    taken.append(room)
                    marks.append((source.group, Mark(mark.label, box)))
                    break
        yield card, marks


def poisson_paste(card, cutout, matrix, _blend):
    """OpenCV's seamless cloning, which training never uses."""
    side = round(len(cutout.pixels) * matrix[0, 0])
    mask = np.zeros((side, side), np.uint8)
    cv2.fillPoly(mask, [np.round(cutout.outline * matrix[0, 0]).astype(np.int32)], 255)
    mask = cv2.dilate(mask, np.ones((7, 7), np.uint8))
    x, y = centres(bounds(moved(cutout.outline, matrix))).astype(int)
    reach = max(cv2.boundingRect(mask)[2:]) // 2 + 8
    left, top = max(0, x - reach), max(0, y - reach)
    under = card[top : y + reach, left : x + reach]
    patch = resize(cutout.pixels, side, side)
    under[:] = cv2.seamlessClone(patch, under.copy(), mask, (x - left, y - top), cv2.NORMAL_CLONE)
