"""What another camera, lamp or card would do to a photo. Each takes and returns pixels."""

from functools import partial

import cv2
import numpy as np

from trapline.vision.scale import resize

BLUE, WHITE = (215, 130, 40), (235, 235, 235)


def white_balance(pixels, blue, red):
    return cv2.transform(pixels, np.diag([blue, 1, red]))


def seen_through(pixels, colour):
    """All that is yellow is taken for the card, so the new colour tints thin insects too."""
    blue, green, red = cv2.split(pixels)
    yellowness = cv2.subtract(cv2.min(green, red), blue)
    card = np.median(pixels[yellowness > np.quantile(yellowness[::16, ::16], 0.7)][::99], axis=0)
    change = (np.array(colour) * card.max() / 255 - card) / (card[1:].min() - card[0])
    return cv2.transform(np.dstack([pixels, yellowness]), np.column_stack([np.eye(3), change]))


def keyed(pixels, colour):
    """Only bare card changes, so insects keep their colours and a rim of yellow."""
    hsv = cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV)
    # The local colour, as the light is uneven.
    local = cv2.medianBlur(hsv[::16, ::16].copy(), 21)
    local = cv2.resize(local, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    bare = cv2.inRange(cv2.absdiff(hsv, local), (0, 0, 0), (5, 45, 45))
    bare &= cv2.inRange(local, (17, 120, 100), (45, 255, 255))
    share = cv2.GaussianBlur(bare, (0, 0), 1).astype(np.float32) / 255
    card = cv2.transform(np.ascontiguousarray(hsv[..., 2]), np.reshape(colour, (3, 1)) / 255)
    return cv2.blendLinear(card, pixels, share, 1 - share)


def far_and_tilted(pixels):
    """Lay the photo on a grey table, at half its width, turned a little and leaning away."""
    size = np.array(pixels.shape[1::-1])
    small = resize(pixels, *(size // 2).tolist())
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (size // 2)
    placed = np.array([[0.3, 0.23], [0.76, 0.3], [0.76, 0.79], [0.22, 0.69]]) * size
    matrix = cv2.getPerspectiveTransform(corners.astype(np.float32), placed.astype(np.float32))
    return cv2.warpPerspective(small, matrix, size.tolist(), borderValue=(125, 130, 135))


def as_jpeg(pixels, quality):
    data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(data, cv2.IMREAD_COLOR)


CHANGES = {
    "warm light": partial(white_balance, blue=0.85, red=1.15),
    "cool light": partial(white_balance, blue=1.15, red=0.85),
    "blue card, keyed": partial(keyed, colour=BLUE),
    "blue card, seen through": partial(seen_through, colour=BLUE),
    "white card, keyed": partial(keyed, colour=WHITE),
    "white card, seen through": partial(seen_through, colour=WHITE),
    "mild blur": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), max(pixels.shape) / 2592),
    "JPEG quality 60": partial(as_jpeg, quality=60),
    "half resolution": lambda pixels: resize(pixels, pixels.shape[1] // 2, pixels.shape[0] // 2),
}
