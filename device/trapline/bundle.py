"""A bundle: two ONNX graphs and the manifest that says how to use them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from trapline.errors import BundleError
from trapline.settings import Strict, describe

FORMAT_VERSION = 2
MAX_BYTES = 1_000_000_000
MANIFEST = "manifest.json"
DETECTOR = "detector.onnx"
CLASSIFIER = "classifier.onnx"
STARTER = Path(__file__).parent / "starter"


class Species(Strict):
    label: str = Field(min_length=1, max_length=100)
    role: Literal["pest", "beneficial", "unspecified"] = "unspecified"
    # Broadest first, such as order, family, species.
    taxonomy: tuple[str, ...] = ()


class DetectorSpec(Strict):
    sha256: str
    scan_megapixels: float = Field(gt=0)
    min_scale: float = Field(gt=0, le=1)
    threshold: float = Field(gt=0, lt=1)


class ClassifierSpec(Strict):
    sha256: str
    crop_px: int = Field(ge=16, le=1024)
    crop_margin: float = Field(gt=0)
    energy_threshold: float
    min_confidence: float = Field(default=0.85, ge=0, le=1)


class Manifest(Strict):
    format_version: int = FORMAT_VERSION
    name: str = Field(min_length=1, max_length=100)
    # In the order of the classifier's outputs.
    species: tuple[Species, ...] = Field(min_length=1)
    pixels: Literal["uint8 BGR NHWC"] = "uint8 BGR NHWC"
    detector: DetectorSpec
    classifier: ClassifierSpec
    figures: dict[str, Any] = Field(default_factory=dict)
    credits: tuple[str, ...] = ()

    @field_validator("species")
    @classmethod
    def _labels_differ(cls, species: tuple[Species, ...]) -> tuple[Species, ...]:
        if len({one.label for one in species}) < len(species):
            raise ValueError("two species have the same label")
        return species

    @property
    def labels(self) -> list[str]:
        return [one.label for one in self.species]

    @property
    def model_id(self) -> str:
        """The name, and a digest of everything that can change an answer."""
        deciding = self.model_dump_json(include={"species", "detector", "classifier"})
        return f"{self.name}-{hashlib.sha256(deciding.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def load_bundle(folder: Path) -> Bundle:
    """Read a bundle's manifest and verify its graphs against it."""
    try:
        if sum((folder / name).stat().st_size for name in (MANIFEST, DETECTOR, CLASSIFIER)) > (
            MAX_BYTES
        ):
            raise BundleError(f"{folder} is too large: the limit is 1 GB a bundle")
        manifest = _read_manifest(folder / MANIFEST)
        for name, spec in ((DETECTOR, manifest.detector), (CLASSIFIER, manifest.classifier)):
            if sha256_of(folder / name) != spec.sha256:
                raise BundleError(f"{folder / name} fails its checksum; copy the bundle again")
    except OSError as error:
        raise BundleError(
            f"{folder} is not a bundle made by `trapline export`: "
            f"{error.filename}: {error.strerror}"
        ) from error
    return Bundle(folder, manifest)


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
    except ValueError as error:
        raise BundleError(f"{path} is not valid JSON: {error}") from error
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        raise BundleError(
            f"{path} has format version {version}; this Trapline reads up to {FORMAT_VERSION}"
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise BundleError(f"{path}: {describe(error)}") from None
