"""Simulated hand-held photos of cards, and a technician who sends them to the collector."""

import html
import io
import re
import time
from datetime import datetime, timezone

import cv2
import numpy as np
from PIL import ExifTags, Image

from support.places import lay, table
from support.scenes import photo as bare_photo
from trapline_fleet.storage.visits import read_exposures

# So that no test straddles midnight between one photo and the next.
NOW = time.time() - 60


def hand_held(card, seed, size, tilt=0.25, curl=0.0):
    """Return a photo of a card from some angle, distance and way up, and where its points went.

    `curl` bows the card, by that share of its length.
    """
    rng = np.random.default_rng(seed)
    if is_tall := card.shape[0] > card.shape[1]:
        card = cv2.transpose(card)[:, ::-1]
    height, width = card.shape[:2]
    bow_px = rng.uniform(-curl, curl) * width

    def bow(x):
        return bow_px * np.sin(np.pi * x / width)

    if curl:
        x, y = np.meshgrid(np.arange(width, dtype="f4"), np.arange(height, dtype="f4"))
        card = cv2.remap(card, x + bow(x), y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    largest = min(1, size[1] / size[0] * width / height)
    degrees = rng.choice([0, 180]) + rng.uniform(-8, 8)
    share, lean = rng.uniform(0.68, 0.85) * largest, rng.uniform(-tilt, tilt)
    photo, onto = lay(np.ascontiguousarray(card), table(size, (70, 75, 80)), share, degrees, lean)
    photo = cv2.convertScaleAbs(photo, alpha=rng.uniform(0.75, 1.05))
    if is_upright := rng.random() < 0.5:
        photo = cv2.rotate(photo, cv2.ROTATE_90_CLOCKWISE)

    def place(points):
        x, y = np.reshape(points, (-1, 2)).T
        x, y = (width - y, x) if is_tall else (x, y)
        x, y, depth = onto @ [x - bow(x - bow(x)), y, np.ones_like(x)]
        x, y = x / depth, y / depth
        return np.column_stack([size[1] - y, x] if is_upright else [x, y])

    return photo, place


def date_of(days_ago):
    return datetime.fromtimestamp(NOW - days_ago * 86_400, timezone.utc).date().isoformat()


def jpeg(pixels, days_ago=None):
    """Return a file as a phone writes it, with its place and, if given, its time."""
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"secret farm"
    if days_ago is not None:
        taken = datetime.fromtimestamp(NOW - days_ago * 86_400, timezone.utc)
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        tags[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    Image.fromarray(pixels[..., ::-1]).save(file, "JPEG", quality=92, exif=exif)
    return file.getvalue()


def snap(insects, days_ago=None, seed=None):
    """Photograph a drawn card: by hand if there is a seed, and otherwise filling the frame."""
    card = bare_photo(insects)
    return jpeg(card if seed is None else hand_held(card, seed, (1400, 1050))[0], days_ago)


class Page:
    """A visit's page as it was loaded, which may since have gone stale."""

    def __init__(self, client, response):
        self._client, self.status, self.url = client, response.status_code, response.request.url
        self.html = response.text
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", " ", self.html)).split())
        self.choices = re.findall(r'name="card" value="([^"]+)"', self.html)

    def again(self):
        return Page(self._client, self._client.get(self.url.partition("&")[0]))

    def press(self, button, **fields):
        """Send the form that has a button, with what its fields held."""
        form = next(one for one in self.html.split("<form") if f'value="{button}"' in one)
        held = dict(re.findall(r'name="(version|taken)" value="([^"]*)"', form))
        action, data = re.search('action="([^"]+)"', form)[1], held | {"do": button, **fields}
        return Page(self._client, self._client.post(action, data=data, follow_redirects=True))


class Technician:
    def __init__(self, app, database, name="Row 1", site="North"):
        self.client, self._database = app.test_client(), database
        made = self.client.post("/cards", data={"name": name, "site": site})
        self.position_id = made.location.partition("=")[2]

    def send(self, *files):
        data = {"front": [(io.BytesIO(file), "../image.jpg") for file in files]}
        url = f"/cards/upload?id={self.position_id}"
        return Page(self.client, self.client.post(url, data=data, follow_redirects=True))

    def exposures(self):
        with self._database.reading() as connection:
            return read_exposures(connection, [self.position_id], 0)[self.position_id]

    def caught(self):
        """Return the days and the number of insects of each exposure."""
        return [
            (round((end - start) / 86_400), sum(counts.values()) + unnamed)
            for start, end, counts, unnamed, *_ in self.exposures()
        ]
