"""What `camera.source` names."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

Kind = Literal["path", "picamera2", "csi", "usb", "stream"]
_STREAMS = ("rtsp", "rtsps", "http", "https")
FORMS = "a folder, a video file, picamera2, csi, usb, /dev/video0 or rtsp://HOST/PATH"


@dataclass(frozen=True)
class Source:
    kind: Kind
    # A path, a camera's number or device, or a URL, which may hold a password.
    target: str = field(repr=False)

    @classmethod
    def parse(cls, text: str, base: Path) -> "Source":
        """Read a source, or raise a ValueError that never quotes it, as it may hold a password."""
        path = (base / Path(text).expanduser()).absolute()
        if not text:
            raise ValueError(f"give {FORMS}")
        if text.startswith(("/dev/video", "/dev/v4l/")):
            return cls("usb", text)
        # The error for a folder that cannot be entered would quote a URL's password.
        with suppress(OSError):
            if path.exists():
                return cls("path", str(path))
        if found := re.fullmatch(r"(?:(picamera2|csi|usb):?)?(\d{0,2})", text.lower()):
            kinds: dict[str | None, Kind] = {"picamera2": "picamera2", "csi": "csi"}
            return cls(kinds.get(found[1], "usb"), found[2] or "0")
        if not re.search(r"://|:.*@", text):
            return cls("path", str(path))
        try:
            url = urlsplit(text)
            # An "@" after the host is the end of a password with a "/" or "#" in it.
            sound = url.scheme in _STREAMS and url.hostname and url.port != 0
            sound = sound and text.count("@") == url.netloc.count("@")
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(
                "use rtsp://[USER:PASSWORD@]HOST/PATH, and percent-encode the password"
            )
        return cls("stream", text)

    def __str__(self) -> str:
        if self.kind == "stream":
            # Some cameras take their password in the path or the query.
            url = urlsplit(self.target)
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        return f"{self.kind}:{self.target}" if self.target.isdigit() else self.target
