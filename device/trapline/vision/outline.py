"""The outline of a card: a convex polygon, as rows of x and y."""

from typing import TypeAlias

import cv2
import numpy as np

from trapline.arrays import Floats, Mask, Pixels

Outline: TypeAlias = Floats
# A row a, b, c for each straight side. Inside it, a x + b y + c is the distance to it.
Sides: TypeAlias = Floats


def rectangle(left: float, top: float, right: float, bottom: float) -> Outline:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def hull(points: Floats) -> Outline:
    """Return the smallest outline around points, clockwise as a picture shows it."""
    return cv2.convexHull(points.astype(np.float32)).reshape(-1, 2).astype(float)


def corners_of(outline: Outline | None) -> list[list[int]] | None:
    """Return an outline in whole pixels, from its top left corner on."""
    if outline is None:
        return None
    corners: list[list[int]] = hull(outline.round()).astype(int).tolist()
    first = corners.index(min(corners, key=sum))
    return corners[first:] + corners[:first]


def area(outline: Outline) -> float:
    return cv2.contourArea(outline.astype(np.float32)) if len(outline) else 0.0


def sides_of(outline: Outline) -> Sides:
    along = np.roll(outline, -1, axis=0) - outline
    inwards = along[:, ::-1] * (-1, 1) / np.hypot(*along.T).clip(1e-9)[:, None]
    return np.column_stack([inwards, -(inwards * outline).sum(axis=1)])


def distances(points: Floats, sides: Sides) -> Floats:
    """Return how far each point lies inside each side."""
    return points @ sides[:, :2].T + sides[:, 2]


def holds(outline: Outline, points: Floats) -> Mask:
    return np.asarray((distances(points, sides_of(outline)) >= 0).all(axis=1))


def cut(outline: Outline, sides: Sides) -> Outline:
    """Return the part of an outline that lies inside all the sides."""
    return np.reshape(_cut(outline.tolist(), sides.tolist()), (-1, 2))


def _cut(points: list[list[float]], sides: list[list[float]]) -> list[list[float]]:
    """Cut in plain floats, as NumPy is slow on a handful of points."""
    for a, b, c in sides:
        kept = []
        for (x, y), (next_x, next_y) in zip(points, points[1:] + points[:1], strict=True):
            here, there = a * x + b * y + c, a * next_x + b * next_y + c
            if here >= 0:
                kept.append([x, y])
            if here * there < 0:
                share = here / (here - there)
                kept.append([x + share * (next_x - x), y + share * (next_y - y)])
        points = kept
    return points


def four_sides(points: Floats, frame: Outline) -> Sides:
    """Return at most four sides that, with the frame's own, fit closely around the points.

    This restores a corner that dirt, a clip or a leaf hides.
    """
    corners = hull(points).astype(np.float32)
    slack = 0.004 * cv2.arcLength(corners, closed=True)
    sides = sides_of(cv2.approxPolyDP(corners, slack, closed=True).reshape(-1, 2).astype(float))
    sides[:, 2] -= distances(corners, sides).min(axis=0)
    kept, whole = sides.tolist(), frame.tolist()
    while len(kept) > 4:
        fewer = [kept[:index] + kept[index + 1 :] for index in range(len(kept))]
        kept = min(fewer, key=lambda rest: area(np.array(_cut(whole, rest))))
    return np.array(kept)


def filled(outlines: list[Outline], size: tuple[int, int]) -> Pixels:
    """Return a mask of that width and height, which is 255 inside the outlines."""
    mask = np.zeros(size[::-1], np.uint8)
    for outline in outlines:
        cv2.fillConvexPoly(mask, np.round(outline - 0.5).astype(np.int32), (255,))
    return mask
