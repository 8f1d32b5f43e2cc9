"""One card as a deployment, with its media and observations."""

import mimetypes
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline import clock
from trapline.config import SiteConfig
from trapline.store.catches import catches_of
from trapline.store.frames import FrameRow, frames_of
from trapline.text import Cell

Row = dict[str, Cell]
# All that the detector vouches for.
ANY_INSECT = "Insecta"
_SECOND = timedelta(seconds=1)


class Deployment:
    """One card, from its first usable frame to its last; outside those, nothing is known.

    Each usable frame ends an event, in which the insects that it first shows have landed. The glue
    works while the camera does not, so an outage is one long event and never an absence.
    """

    def __init__(self, db: Database, card_id: str, zone: ZoneInfo) -> None:
        self._db, self._id, self._zone = db, card_id, zone
        frames = frames_of(db, card_id)
        usable = [frame for frame in frames if frame.quality == "ok"]
        self._frames = [frame for frame in frames if usable[0].id <= frame.id <= usable[-1].id]
        # A frame from a wrong clock belongs to the event of the next one whose time is known.
        self._ends = [frame for frame in usable if frame.clock_trusted] or usable
        self._times = list(accumulate(map(_second_of, self._ends), max))
        self.start, self.end = (self._times[at].astimezone(zone) for at in (0, -1))

    def row(self, trap_id: str, site: SiteConfig) -> Row:
        return {
            "deploymentID": self._id,
            "locationID": trap_id,
            "locationName": site.name,
            "latitude": site.latitude,
            "longitude": site.longitude,
            "deploymentStart": self._stamp(self.start),
            "deploymentEnd": self._stamp(self.end),
            "cameraID": trap_id,
            "timestampIssues": str(not all(one.clock_trusted for one in self._frames)).lower(),
            "deploymentTags": "trap:sticky card",
        }

    def media(self, kept: Mapping[str, Path]) -> Iterator[Row]:
        """Yield a row for each frame. `kept` has a live camera's stored photos by frame name."""
        for frame in self._frames:
            file = kept[frame.name].name if frame.name in kept else frame.name
            kind = mimetypes.guess_type(f"/{file}", strict=False)[0] or ""
            yield {
                "mediaID": self._media_id(frame),
                "deploymentID": self._id,
                "captureMethod": "timeLapse",
                "timestamp": self._stamp(_second_of(frame)),
                # The standard takes two dots in a row for a way out of the package.
                "filePath": "photos/" + re.sub(r"\.{2,}|[\r\n]", "_", file),
                "filePublic": "false",
                "fileName": file,
                "fileMediatype": kind if kind.startswith(("image/", "video/")) else "image/jpeg",
                "mediaComments": None if frame.quality == "ok" else f"unusable: {frame.quality}",
            }

    def observations(self, names: Mapping[str, str]) -> Iterator[Row]:
        """Yield a row for each catch, blank event and unusable frame. `names` are scientific."""
        end_ids, eventful = [frame.id for frame in self._ends], set()
        for catch in catches_of(self._db, self._id):
            index = min(bisect_left(end_ids, catch["first_frame_id"]), len(end_ids) - 1)
            eventful.add(index)
            label, corrected = catch["label"], catch["corrected"]
            is_voted = label and not corrected and not catch["is_taught"]
            namer = f"Trapline {catch['model_id']}" + (", taught" if catch["is_taught"] else "")
            tags = {
                "caught": "already there" if catch["already_there"] else "new",
                "abstention": catch["abstention"],
                "lengthMm": catch["length_mm"],
            }
            yield {
                **self._event(index),
                "observationID": f"catch-{catch['id']}",
                "observationType": "animal",
                "scientificName": (names.get(label) if label else catch["taxon"]) or ANY_INSECT,
                "count": 1,
                "individualID": catch["id"],
                "classificationMethod": "human" if corrected else "machine",
                "classifiedBy": None if corrected else namer,
                "classificationTimestamp": corrected and self._stamp(clock.parse(corrected)),
                # The vote's share is for a label, and only the model votes.
                "classificationProbability": round(catch["confidence"], 4) if is_voted else None,
                "observationTags": " | ".join(f"{key}:{tag}" for key, tag in tags.items() if tag),
                "observationComments": label,
            }
        for index, frame in enumerate(self._ends):
            if index not in eventful:
                yield {**self._event(index), **self._without_catch(frame, "blank")}
        for frame in self._frames:
            if frame.quality != "ok":
                yield {
                    **self._without_catch(frame, "unknown"),
                    "deploymentID": self._id,
                    "mediaID": self._media_id(frame),
                    "eventStart": self._stamp(_second_of(frame)),
                    "eventEnd": self._stamp(_second_of(frame)),
                    "observationLevel": "media",
                    "observationTags": f"quality:{frame.quality}",
                }

    def _event(self, index: int) -> Row:
        end = self._times[index]
        # Readers give a medium to each event whose span has its time, ends included.
        start = min(end, self._times[index - 1] + _SECOND) if index else end
        return {
            "deploymentID": self._id,
            "eventID": self._media_id(self._ends[index]),
            "eventStart": self._stamp(start),
            "eventEnd": self._stamp(end),
            "observationLevel": "event",
        }

    def _without_catch(self, frame: FrameRow, kind: str) -> Row:
        return {
            "observationID": f"frame-{self._media_id(frame)}",
            "observationType": kind,
            "classificationMethod": "machine",
            "classifiedBy": f"Trapline {frame.model_id}",
        }

    def _media_id(self, frame: FrameRow) -> str:
        return f"{self._id}-{frame.id}"

    def _stamp(self, time: datetime) -> str:
        return time.astimezone(self._zone).isoformat(timespec="seconds")


def _second_of(frame: FrameRow) -> datetime:
    return clock.parse(frame.time).replace(microsecond=0)
