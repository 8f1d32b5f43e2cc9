"""Settle what a run will do, before anything is trained."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

from trapline.errors import ConfigError
from trapline.labels.folder import refuse_inside
from trapline.labels.photos import DataError, LabelledPhoto, Shot
from trapline.labels.species import species_files
from trapline_training.data.labels import Vocabulary, with_species
from trapline_training.data.scan_size import with_fitted_scan
from trapline_training.data.species_file import with_species_files
from trapline_training.data.split import classes_of, split
from trapline_training.earlier import Earlier
from trapline_training.methods import PRESET_MODELS, PRESETS, TUNING
from trapline_training.recipe import SLIM_DETECTOR, STARTER_DETECTOR, Recipe, layered
from trapline_training.record import FORMAT, RunRecord, read_record
from trapline_training.starter import STARTER_CLASSIFIER, STARTER_RUN

log = logging.getLogger(__name__)


def choose_recipe(
    given: Recipe, preset: str, earlier: Earlier | None, from_starter: bool
) -> Recipe:
    """Lay the user's settings over the preset's, and those over an earlier run's."""
    inherited = earlier.settings(given.classifier) if earlier else {}
    below, own = (inherited, PRESETS[preset]), given.model_dump(exclude_unset=True)
    for table in (own.get("detector", {}), own.get("classifier", {})):
        # Joining batches would change both of these.
        if table.keys() & {"batch", "learning_rate"}:
            table.setdefault("batches_per_step", 1)
    recipe = layered(*below, TUNING, own)
    if from_starter and (
        recipe.classifier.model != STARTER_CLASSIFIER.model
        or recipe.detector.model not in (SLIM_DETECTOR, STARTER_DETECTOR)
    ):
        raise ConfigError("--from starter needs the starter's models; leave `model` as it was")
    if tunes_starter(recipe, earlier, from_starter):
        return recipe
    return layered(PRESET_MODELS[preset], *below, own)


def tunes_starter(recipe: Recipe, earlier: Earlier | None, from_starter: bool) -> bool:
    """Say whether the detector begins with the starter's weights."""
    detector, handed_on = recipe.detector, earlier is not None and earlier.has_detector
    return (
        detector.model == SLIM_DETECTOR and (from_starter or detector.pretrained) and not handed_on
    )


def check_apart(folder: Path, data: Sequence[Path], earlier: Earlier | None) -> None:
    refuse_inside(folder, data)
    for one in data:
        if nested := [other for other in data if other != one and other.is_relative_to(one)]:
            raise ConfigError(f"{nested[0]} lies inside {one}, so it would be read twice")
    if earlier and folder.resolve() == earlier.folder:
        raise ConfigError("--out must differ from --from")


def plan(
    photos: list[LabelledPhoto],
    folders: tuple[Path, ...],
    recipe: Recipe,
    species_file: Path | None,
    earlier: Earlier | None,
    from_starter: bool,
) -> RunRecord:
    """Return the record of a new run: its species, its split, and what depends on its data."""
    # A folder's own species file says nothing of the other folders' labels.
    extend = earlier is not None or not (recipe.species or species_file)
    old = earlier.record.data if earlier else ()
    own = species_files([folder for folder in folders if folder not in old])
    edited = earlier.edited(species_files(old)) if earlier else ()
    recipe = with_species(with_species_files(recipe, own, *edited, species_file), photos, extend)
    parts = split(photos, recipe, earlier.record.parts if earlier else None)
    examples = classes_of(parts.training, Vocabulary(recipe)).total()
    on_cards = any(photo.shot is not Shot.PICTURE for photo in parts.training)
    settled = {"classifier": recipe.classifier.for_data(examples, on_cards)}
    if not (had_cards := any(photo.is_card and photo.marks for photo in parts.training)):
        log.info("there are no labelled cards, so the bundle will have the starter's detector")
        detector = recipe.detector.model_copy(update={"model": STARTER_DETECTOR})
        recipe = recipe.model_copy(update={"detector": detector})
    if recipe.detector.model != STARTER_DETECTOR and not any(p.is_card for p in parts.calibration):
        raise DataError(
            "no card is left to calibrate the detector; add one, or use --detector starter"
        )
    recipe = recipe.model_copy(update={"detector": with_fitted_scan(recipe, parts.training)})
    owes_starter = from_starter or tunes_starter(recipe, earlier, from_starter)
    digest = hashlib.sha256()
    for photo in photos:
        marks = [(mark.label, mark.box.tolist()) for mark in photo.marks]
        digest.update(f"{photo.fingerprint}{marks}".encode())
    return RunRecord(
        format=FORMAT,
        recipe=recipe.model_copy(update=settled),
        data=folders,
        training=tuple(photo.path for photo in parts.training),
        calibration=tuple(photo.path for photo in parts.calibration),
        test=tuple(photo.path for photo in parts.test),
        start=earlier.folder if earlier else STARTER_RUN if from_starter else None,
        from_starter=owes_starter or (earlier is not None and earlier.record.from_starter),
        had_cards=had_cards,
        data_digest=digest.hexdigest(),
    )


def resumed(folder: Path, record: RunRecord) -> RunRecord | None:
    """A checkpoint may only go on under the settings and data that it began with."""
    saved = None
    for network, other in (("detector", "classifier"), ("classifier", "detector")):
        if checkpoints := sorted(map(str, folder.glob(f"{network}*.pt"))):
            saved = read_record(folder)
            free = {
                "found": True,
                "from_starter": True,
                "recipe": {
                    other: True,
                    "name": True,
                    "credits": True,
                    "second_gate": True,
                    network: {"workers", "batches_per_step"},
                },
            }
            if saved.model_dump(exclude=free) != record.model_dump(exclude=free):  # type: ignore[arg-type]
                raise ConfigError(
                    f"the {network} in {folder} was trained with other settings, photos or labels; "
                    f"choose another --out, or delete {' and '.join(checkpoints)}"
                )
    return saved
