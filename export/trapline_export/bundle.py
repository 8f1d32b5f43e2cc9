"""Build a bundle from a run."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

from trapline.bundle import NETWORKS, Manifest, Precision, bundle_files, graph_file
from trapline.files import make_folder
from trapline.labels.folder import refuse_inside
from trapline.labels.photos import LabelledPhoto
from trapline.runners.tensor_rt.gpu import Gpu
from trapline.simulator.card import draw_card
from trapline.vision.photo import encode_jpeg
from trapline_export.agreement import Sample
from trapline_export.gates import Gate
from trapline_export.staging import Staged, stage, write_manifest
from trapline_export.variants import Trials, spread
from trapline_training.evaluation.measure import measure
from trapline_training.evaluation.report import write_report
from trapline_training.evaluation.subject import Subject
from trapline_training.evaluation.trial import own_trial
from trapline_training.record import read_record
from trapline_training.scoring import boxes_of

LOWER_PRECISIONS: tuple[Precision, ...] = ("fp16", "int8")
CHECK_CARDS = 12
# The calibration cards alone hold too few insects to tell 99% from 98%.
EXTRA_CHECK_CARDS = 6
INT8_RANGE_CARDS = 6
# So many pictures of one insect stand for a card.
PICTURES_A_CARD = 12


def export(
    run: Path, out: Path, int8: bool = False, gpu: Gpu | None = None, gate: Gate = "energy"
) -> tuple[Manifest, dict[str, Any]]:
    """Write the bundle's files into `out`, once all are calibrated and verified.

    The report is returned, and written into the run: it holds pictures that a bundle should not.
    """
    refuse_inside(out, read_record(run).data)
    make_folder(out)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        folder = Path(scratch)
        staged = stage(run, folder, gate)
        trials = _try_precisions(staged, folder, int8, gpu)
        subject = Subject(folder)
        report = write_report(
            measure(subject, own_trial(subject, staged.recipe, staged.parts)), run
        )
        figures = {
            **staged.manifest.figures,
            "agreement": trials.figures,
            "test": {key: report[key] for key in ("photos", "verdict", "decisions")},
        }
        manifest = staged.manifest.model_copy(
            update={"variants": tuple(trials.variants), "figures": figures}
        )
        write_manifest(manifest, folder)
        # An earlier export may have left variants that this one does not have.
        for network, precision in itertools.product(NETWORKS, LOWER_PRECISIONS):
            (out / graph_file(network, precision)).unlink(missing_ok=True)
        for name in bundle_files(manifest):
            (folder / name).replace(out / name)
    return manifest, report


def _try_precisions(staged: Staged, folder: Path, int8: bool, gpu: Gpu | None) -> Trials:
    training, calibration = staged.parts.training, staged.parts.calibration
    # Apart, so that INT8 is not checked on the photos that it was fitted to.
    checked = _samples(calibration, CHECK_CARDS) + _samples(training[1::2], EXTRA_CHECK_CARDS)
    if all(sample.boxes is not None for sample in checked):
        # With no card of the user's, the detector is checked on a drawn one.
        drawn = draw_card({"whitefly": 60, "macrolophus": 20, "fly": 20}).pixels
        (folder / "drawn.jpg").write_bytes(encode_jpeg(drawn))
        checked.append(Sample(folder / "drawn.jpg"))
    trials = Trials(folder, staged.manifest, staged.sources, checked, gpu)
    for network in NETWORKS:
        trials.add_fp16(network)
    for network in NETWORKS if int8 else ():
        trials.add_int8(network, _samples(training[::2], INT8_RANGE_CARDS))
    return trials


def _samples(photos: list[LabelledPhoto], cards: int) -> list[Sample]:
    pictures = spread([photo for photo in photos if not photo.is_card], cards * PICTURES_A_CARD)
    return [
        *(Sample(photo.path) for photo in spread([p for p in photos if p.is_card], cards)),
        *(Sample(photo.path, boxes_of(photo.marks)) for photo in pictures),
    ]
