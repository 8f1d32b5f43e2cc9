"""Which parts may import which, and what a quick command may load."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Lowest first. A part imports from its own row and the rows before it.
LAYERS = [
    "arrays backoff bundle clock errors files packing settings text",
    "simulator",
    "runners vision model",
    "counter",
    "cameras config web",
    "ledger mqtt",
    "camtrap service trap",
    "web.page",
]
ROW = {f"trapline.{part}": row for row, parts in enumerate(LAYERS) for part in parts.split()}
# The last row of the device that each package may use, and the package that it builds on.
PACKAGES = {
    "trapline_training": ("trapline.counter", None),
    "trapline_export": ("trapline.counter", "trapline_training"),
    "trapline_fleet": ("trapline.service", None),
}


def imports():
    """Also those inside functions."""
    for path in ROOT.glob("*/trapline*/**/*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts[1:])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, prefix + alias.name) for alias in node.names)


def row_of(name):
    parts = name.split(".")
    return ROW.get(".".join(parts[:3]), ROW.get(".".join(parts[:2])))


def may_import(module, name):
    own, other = (one.partition(".")[0] for one in (module, name))
    if module.startswith(("trapline.cli.", "trapline.__")) or not other.startswith("trapline"):
        return True
    last, base = PACKAGES.get(own, (module, None))
    if other != "trapline":
        return other in (own, base)
    assert row_of(last) is not None, f"give {module} a place in LAYERS"
    return not name.startswith("trapline.cli") and (row_of(name) or 0) <= row_of(last)


def test_no_import_points_upwards():
    found = list(imports())
    assert ("trapline.cli.workstation", "trapline_export.bundle") in found
    assert not may_import("trapline.vision.crop", "trapline.ledger.store")
    assert not may_import("trapline_training.run", "trapline_export.bundle")
    assert [pair for pair in found if not may_import(*pair)] == []


def test_commands_that_only_read_load_no_vision():
    commands = ", ".join(f"trapline.cli.{name}" for name in ("report", "card", "model", "page"))
    script = f"import sys, {commands}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"cv2", "onnxruntime", "PIL", "scipy", "flask"} & set(loaded)
