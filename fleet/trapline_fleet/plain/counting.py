"""Count one uploaded photo, and keep what the page and the next visit need of it."""

from pathlib import Path

import numpy as np

from trapline.errors import PhotoError
from trapline.packing import pack
from trapline.vision.counter import Counter
from trapline.vision.crop import crop
from trapline.vision.maps import FrameMaps
from trapline.vision.photo import encode_jpeg, enough_memory
from trapline.vision.pose import move, move_boxes
from trapline_fleet.plain.records import INK, PICTURE, Mark, Photo, Reading, close_ups

_CROP_PX, _CROP_MARGIN, _JPEG_QUALITY = 96, 1.5, 75
# Each follows the words "The photo".
_ADVICE = {
    "dark": "is too dark. Take it again in better light",
    "overexposed": "is burnt out. Shade the card, turn the flash off, and take it again",
    "blurred": "is blurred. Hold still, tap the card on the screen to focus, and take it again",
    "blocked": "shows nothing to count by. Uncover the lens, and show the card with its edges",
    "no_card": "shows no card. Take it again with the whole card in view, from straight ahead",
    "too_far": "shows the card from too far away. Go nearer, until the card nearly fills the "
    "screen, and send the photo at its full size",
    "fogged": "is fogged. Wipe the lens, take any film or bag off the card, and take it again",
    "no_colour": "has no colour to name a species by. Take it again in colour, in white light",
}


@enough_memory()
def count_photo(counter: Counter, path: Path, photo_id: str) -> Reading:
    """Count a file as `trapline count` does. If that fails, raise a PhotoError with advice."""
    try:
        framed = counter.read(path)
        found, (photo, framing) = counter.count_framed(framed)
    except PhotoError as error:
        raise PhotoError(
            f"cannot be read: {error}. Send the photo as the camera saved it"
        ) from None
    if found.quality != "ok":
        raise PhotoError(_ADVICE.get(found.quality, f"is {found.quality}. Take it again"))
    in_photo = np.reshape([insect.box for insect in found.insects], (-1, 4)).astype(float)
    # On a large card, the maps must be as fine as the scan that found its smallest insects.
    maps = FrameMaps.of(photo, framing)
    boxes = move_boxes(in_photo, maps.placement).round(1).tolist()
    marks = [
        Mark(tuple(box), one.label, one.taxon or one.guess)
        for box, one in zip(boxes, found.insects, strict=True)
    ]
    outline = move(np.array(found.card, float), maps.placement).round(1).tolist()
    # Pictures are drawn afresh from the pixels, so nothing of the file's EXIF is in them.
    picture = maps.scan if framing is framed.framing else framed.framing.viewport.scan(photo)
    parts = {PICTURE: encode_jpeg(picture, _JPEG_QUALITY), INK: pack(ink=maps.ink)}
    for row in close_ups(marks):
        close_up = crop(photo.pixels, photo.in_pixels(in_photo[row]), _CROP_PX, _CROP_MARGIN)
        parts[str(row)] = encode_jpeg(close_up, _JPEG_QUALITY)
    return Reading(Photo(photo_id, maps.size, list(map(tuple, outline)), marks), parts)
