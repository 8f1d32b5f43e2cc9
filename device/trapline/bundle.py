"""A bundle: two networks as ONNX graphs, and the manifest that says how to use them."""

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

Network = Literal["detector", "classifier"]
Precision = Literal["fp32", "fp16", "int8"]
NETWORKS: tuple[Network, ...] = ("detector", "classifier")


def graph_file(network: Network, precision: Precision = "fp32") -> str:
    return f"{network}.onnx" if precision == "fp32" else f"{network}.{precision}.onnx"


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


class Variant(Strict):
    """A network at a lower precision, which decides as the FP32 one does."""

    network: Network
    precision: Literal["fp16", "int8"]
    # Where it is the faster one.
    backend: Literal["cpu", "tensorrt"]
    sha256: str

    @property
    def file(self) -> str:
        return graph_file(self.network, self.precision)


class Manifest(Strict):
    format_version: int = FORMAT_VERSION
    name: str = Field(min_length=1, max_length=100)
    # In the order of the classifier's outputs.
    species: tuple[Species, ...] = Field(min_length=1)
    pixels: Literal["uint8 BGR NHWC"] = "uint8 BGR NHWC"
    detector: DetectorSpec
    classifier: ClassifierSpec
    # Whether it learned from grey photos, and so needs no colour to name a species.
    grey_photos: bool = False
    # Best first. None: lower precisions were never tried, as opposed to tried and left out.
    variants: tuple[Variant, ...] | None = None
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
        """Return the name with a digest of everything that can change an answer.

        Variants stay out, like the back end: they are held to the FP32 graphs' answers.
        """
        deciding = self.model_dump_json(include={"species", "detector", "classifier"})
        return f"{self.name}-{hashlib.sha256(deciding.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    def variants(self, network: Network, backend: str) -> list[Variant]:
        listed = self.manifest.variants or ()
        return [one for one in listed if (one.network, one.backend) == (network, backend)]


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def bundle_files(manifest: Manifest) -> list[str]:
    """List a bundle's files with the manifest last, so that a partial copy never looks whole."""
    return [*dict(_checksums(manifest)), MANIFEST]


def load_bundle(folder: Path) -> Bundle:
    """Read a bundle's manifest and verify its graphs against it."""
    try:
        _check_size(folder, [MANIFEST])
        manifest = _read_manifest(folder / MANIFEST)
        _check_size(folder, bundle_files(manifest))
        for name, sha256 in _checksums(manifest):
            if sha256_of(folder / name) != sha256:
                raise BundleError(f"{folder / name} fails its checksum; copy the bundle again")
    except OSError as error:
        raise BundleError(
            f"{folder} is not a bundle made by `trapline export`: "
            f"{error.filename}: {error.strerror}"
        ) from error
    return Bundle(folder, manifest)


def _checksums(manifest: Manifest) -> list[tuple[str, str]]:
    return [
        (DETECTOR, manifest.detector.sha256),
        (CLASSIFIER, manifest.classifier.sha256),
        *((variant.file, variant.sha256) for variant in manifest.variants or ()),
    ]


def _check_size(folder: Path, names: list[str]) -> None:
    if sum((folder / name).stat().st_size for name in names) > MAX_BYTES:
        raise BundleError(f"{folder} is too large: the limit is 1 GB a bundle")


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
    except ValueError as error:
        raise BundleError(f"{path} is not valid JSON: {error}") from error
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version != FORMAT_VERSION:
        remedy = "export its run again" if version == 1 else "upgrade Trapline, or export it again"
        raise BundleError(
            f"{path} has format version {version}, and this Trapline reads {FORMAT_VERSION}; "
            f"{remedy}"
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise BundleError(f"{path}: {describe(error)}") from None
