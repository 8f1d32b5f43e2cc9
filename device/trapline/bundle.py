"""A bundle: two networks as ONNX graphs, what it was taught, and a manifest that describes both."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_validator,
    model_serializer,
)

from trapline.errors import BundleError
from trapline.settings import Strict, describe

# Only a taught bundle has the later format, so that earlier releases still open the others.
FORMAT_VERSION, TAUGHT_FORMAT_VERSION = 2, 3
MAX_BYTES = 1_000_000_000
MAX_LABEL_CHARS = 100
USUAL_CLEAR_ENERGY = 1.5
MANIFEST = "manifest.json"
DETECTOR = "detector.onnx"
CLASSIFIER = "classifier.onnx"
TAUGHT = "taught.bin"
STARTER = Path(__file__).parent / "starter"

Network = Literal["detector", "classifier"]
Precision = Literal["fp32", "fp16", "int8"]
NETWORKS: tuple[Network, ...] = ("detector", "classifier")


def graph_file(network: Network, precision: Precision = "fp32") -> str:
    return f"{network}.onnx" if precision == "fp32" else f"{network}.{precision}.onnx"


class Species(Strict):
    label: str = Field(min_length=1, max_length=MAX_LABEL_CHARS)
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
    # From this far on either side of the threshold, one view of a crop is as good as all its turns.
    clear_energy: float = Field(default=USUAL_CLEAR_ENERGY, gt=0)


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


class TaughtSpec(Strict):
    sha256: str
    species: tuple[Species, ...]
    # The labels of those that were measured to be reliable.
    counted: tuple[str, ...]

    @property
    def guessed(self) -> set[str]:
        return {one.label for one in self.species} - set(self.counted)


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
    # Whether it was calibrated on large photos at half size, and so may be given them that way.
    half_size_photos: bool = False
    # Best first. None: lower precisions were never tried, as opposed to tried and left out.
    variants: tuple[Variant, ...] | None = None
    figures: dict[str, Any] = Field(default_factory=dict)
    credits: tuple[str, ...] = ()
    taught: TaughtSpec | None = None

    @model_serializer(mode="wrap")
    def _without_empty_teaching(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key != "taught" or value}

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
    def taught_species(self) -> tuple[Species, ...]:
        return self.taught.species if self.taught else ()

    @property
    def counted_labels(self) -> list[str]:
        """The classifier's labels, then those of the taught species that are reliable."""
        return list(dict.fromkeys([*self.labels, *(self.taught.counted if self.taught else ())]))

    @property
    def warning(self) -> str | None:
        """Say why its counts should not be acted on, if it failed its test at export."""
        try:
            checks = self.figures["test"]["verdict"]["checks"]
            failed = [f"{c['question']} {c['finding']}" for c in checks if c["outcome"] == "fail"]
        except (KeyError, TypeError):
            return None
        said = f"{self.model_id} failed its test, so do not act on its counts."
        return " ".join([said, *failed]) if failed else None

    @property
    def model_id(self) -> str:
        """Return the name with a digest of everything that can change an answer.

        Variants and shortcuts stay out, like the back end: they are held to the same answers.
        """
        deciding = self.model_dump_json(
            include={"species", "detector", "classifier", "taught"},
            exclude={"classifier": {"clear_energy"}},
        )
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
    if folder.suffix.lower() == ".zip" and folder.is_file():
        raise BundleError(f"{folder} is an archive; unzip it first, and give the folder")
    try:
        _check_size(folder, [MANIFEST])
        manifest = _read_manifest(folder / MANIFEST)
        _check_size(folder, bundle_files(manifest))
        for name, sha256 in _checksums(manifest):
            if sha256_of(folder / name) != sha256:
                raise BundleError(f"{folder / name} fails its checksum; copy the bundle again")
    except OSError as error:
        raise BundleError(
            f"{folder} is not a bundle made by `trapline export` or `trapline teach`: "
            f"{error.filename}: {error.strerror}"
        ) from error
    return Bundle(folder, manifest)


def _checksums(manifest: Manifest) -> list[tuple[str, str]]:
    return [
        (DETECTOR, manifest.detector.sha256),
        (CLASSIFIER, manifest.classifier.sha256),
        *((variant.file, variant.sha256) for variant in manifest.variants or ()),
        *([(TAUGHT, manifest.taught.sha256)] if manifest.taught else []),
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
    if version not in (FORMAT_VERSION, TAUGHT_FORMAT_VERSION):
        remedy = "export its run again" if version == 1 else "upgrade Trapline, or export it again"
        raise BundleError(
            f"{path} has format version {version!r}, and this Trapline reads {FORMAT_VERSION} "
            f"and {TAUGHT_FORMAT_VERSION}; {remedy}"
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise BundleError(f"{path}: {describe(error)}") from None
