"""Check an installation, and say what to do about each fault."""

import queue
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from trapline import clock
from trapline.alerts.remedies import BLINDNESS, CONNECTION_REMEDY, REMEDIES, SYMPTOMS
from trapline.arrays import Pixels
from trapline.bundle import STARTER, Manifest, load_bundle
from trapline.cameras.opening import open_camera
from trapline.config import TrapConfig
from trapline.errors import BundleError, PhotoError, StoreError, TraplineError
from trapline.files import nearest_existing
from trapline.messages import conditions
from trapline.messages.envelope import topic_of
from trapline.mqtt.link import Link
from trapline.mqtt.login import login_of
from trapline.mqtt.publisher import GIVE_UP_S
from trapline.service.bundle_store import chosen_bundle
from trapline.service.clock_watch import ClockWatch, is_synchronised
from trapline.service.loader import load_model
from trapline.service.storage import free_mb
from trapline.store.database import damage_of, read_store
from trapline.store.frames import last_live_time
from trapline.vision.distance import is_far
from trapline.vision.framing import frame_card
from trapline.vision.model import Model
from trapline.vision.quality import focus_score, judge_view
from trapline.vision.results import Quality


@dataclass(frozen=True)
class Check:
    name: str
    result: Literal["pass", "fail", "skipped"]
    detail: str
    remedy: str | None = None


def run_checks(config: TrapConfig) -> Iterator[Check]:
    yield from _camera(config)
    yield from _model(config)
    yield from machine_checks(config)


def machine_checks(config: TrapConfig) -> Iterator[Check]:
    yield _disk(config)
    yield _clock(config)
    yield _broker(config)


def _camera(config: TrapConfig) -> Iterator[Check]:
    try:
        name, pixels = sample(config)
    except TraplineError as error:
        yield from no_picture_checks(config, str(error))
    else:
        yield from picture_checks(config, chosen_manifest(config), name, pixels)[0]


def chosen_manifest(config: TrapConfig) -> Manifest:
    """A bundle that cannot be read fails its own check, and the picture is still judged."""
    with suppress(BundleError, OSError):
        return load_bundle(chosen_bundle(config)).manifest
    return load_bundle(STARTER).manifest


def no_picture_checks(config: TrapConfig, cause: str) -> list[Check]:
    source = config.camera.source
    if source is None:
        remedy = "give the --config or --source of `trapline run`"
    elif source.kind == "path" and Path(source.target).is_dir():
        remedy = "put a photo in the folder, or correct camera.source"
    else:
        remedy = REMEDIES[conditions.SOURCE_LOST]
    return [
        Check("camera", "fail", cause, remedy),
        *(Check(name, "skipped", "there is no picture") for name in ("focus", "light")),
    ]


def picture_checks(
    config: TrapConfig, manifest: Manifest, name: str, pixels: Pixels
) -> tuple[list[Check], float | None]:
    """With the focus score. It is judged at the scale at which the trap would judge it."""
    framing = frame_card(pixels, manifest.detector, config.camera.roi)
    scan = framing.viewport.scan(pixels)
    quality, score = judge_view(scan, framing, manifest), focus_score(scan, framing)
    if quality == "ok" and is_far(framing, config.card.size_mm):
        quality = "too_far"
    picture = f"{name}, {pixels.shape[1]} x {pixels.shape[0]}"
    return list(_verdicts(picture, quality, score)), score


def _verdicts(picture: str, quality: Quality, score: float | None) -> Iterator[Check]:
    seen = f"the picture {SYMPTOMS.get(quality)}"
    if quality in ("blocked", "no_card", "too_far", "fogged", "no_colour"):
        yield Check("camera", "fail", f"{picture}: {seen}", BLINDNESS[quality])
    else:
        yield Check("camera", "pass", picture)

    sharpness = "too soft to measure" if score is None else f"sharpness {score:.2f}; 1 is enough"
    if quality == "blurred":
        yield Check("focus", "fail", sharpness, BLINDNESS["blurred"])
    elif quality != "ok":
        yield Check("focus", "skipped", seen)
    elif score is None:
        yield Check("focus", "skipped", "a bare card shows no focus", "stick fine print on it")
    else:
        yield Check("focus", "pass", sharpness)

    if quality in ("dark", "overexposed"):
        yield Check("light", "fail", seen, BLINDNESS[quality])
    else:
        yield Check("light", "pass", "neither dark nor burnt out")


def sample(config: TrapConfig) -> tuple[str, Pixels]:
    """A new capture, a folder's latest photo or a video's first frame."""
    frames = open_camera(config, is_done=lambda _: False, at_once=True).poll()
    for frame in reversed(frames) if isinstance(frames, list) else frames:
        return frame.name, frame.read()
    raise PhotoError("the source holds no photos")


def _model(config: TrapConfig) -> Iterator[Check]:
    try:
        model = load_model(config, chosen_bundle(config))
    except BundleError as error:
        # A bundle that is named overrules whatever is installed.
        named = "correct --model or the config's model, or leave it out"
        remedy = named if config.model else REMEDIES[conditions.MODEL_FAILED]
        yield Check("model", "fail", str(error), remedy)
        yield Check("back end", "skipped", "there is no model")
    except (TraplineError, OSError) as error:
        yield Check("model", "skipped", "there is no back end")
        yield Check("back end", "fail", str(error), REMEDIES[conditions.CPU_FALLBACK])
    else:
        yield from model_checks(model)


def model_checks(model: Model) -> Iterator[Check]:
    yield Check("model", "pass", f"{model.manifest.model_id}: {', '.join(model.manifest.labels)}")
    if model.fallback:
        yield Check(
            "back end", "fail", f"on the CPU: {model.fallback}", REMEDIES[conditions.CPU_FALLBACK]
        )
    else:
        yield Check("back end", "pass", model.backend)


def _disk(config: TrapConfig) -> Check:
    nearest = nearest_existing(config.state)
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        remedy = "run this as the trap's user, or choose another state folder"
        return Check("disk", "fail", f"{nearest}: {error.strerror}", remedy)
    if damage := damage_of(config.state):
        remedy = "restart the trap, which sets it aside; the SD card may be failing"
        return Check("disk", "fail", f"the database is corrupt ({damage})", remedy)
    free, needed = free_mb(config.state), config.storage.min_free_mb
    if free < needed:
        return Check("disk", "fail", f"{free:,.0f} MB free", f"free at least {needed:,.0f} MB")
    return Check("disk", "pass", f"{free:,.0f} MB free")


def _clock(config: TrapConfig) -> Check:
    remedy = REMEDIES[conditions.CLOCK_WRONG]
    last = None
    with suppress(StoreError), read_store(config.state) as db:
        last = last_live_time(db)
    if fault := ClockWatch(last, config.state).fault():
        return Check("clock", "fail", fault, remedy)
    local = clock.now().astimezone(ZoneInfo(config.timezone))
    reading = f"{local:%H:%M} on {local.day} {local:%b %Y}, in {config.timezone}"
    if is_synchronised():
        return Check("clock", "pass", reading)
    return Check("clock", "pass", f"{reading}; not synchronised, so check it by a watch", remedy)


def _broker(config: TrapConfig) -> Check:
    try:
        login = login_of(config.mqtt, config.trap_id)
    except TraplineError as error:
        return Check("broker", "fail", str(error), "correct the config, or the file's permissions")
    if login is None:
        return Check("broker", "skipped", "none is set, so messages only wait", "set mqtt.broker")
    # With no ID of its own and no will, it does not disturb a running trap.
    link, topic = Link(login, ""), topic_of(config.trap_id, "check")
    try:
        if not link.wait_until_up(GIVE_UP_S):
            remedy = "check the user and password" if link.was_refused else CONNECTION_REMEDY
            return Check("broker", "fail", f"{login} {link.trouble or 'does not answer'}", remedy)
        link.publish(topic, "{}")
        refusal = link.answers.get(timeout=GIVE_UP_S).refusal
    except queue.Empty:
        refusal = "no answer"
    finally:
        link.close()
    if refusal:
        remedy = f"let this user write to {topic_of(config.trap_id, '#')} in the broker's ACL"
        return Check("broker", "fail", f"{login} refuses messages ({refusal})", remedy)
    return Check(
        "broker", "pass", str(login) + ("" if login.is_v5 else "; 3.1.1 hides an ACL's refusals")
    )
