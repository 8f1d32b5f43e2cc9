"""Which parts may import which, where SQL may be, and what a quick command may load."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Lowest first. A folder imports only from itself and from those before it, and any may import the
# plain modules at the top of the package.
LAYERS = """
    runners simulator vision labels config cameras tracking messages store history ledger mqtt
    reports alerts notifications review service web cli
""".split()  # noqa: SIM905
# The last layer of the device that each package may use, and the package that it builds on.
PACKAGES = {
    "trapline_training": ("labels", None),
    "trapline_export": ("labels", "trapline_training"),
    "trapline_fleet": ("web", None),
}
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]).removesuffix(".__init__"): path
    for path in ROOT.glob("*/trapline*/**/*.py")
}


def imports():
    """Yield each module with each of the project's that it imports, also inside functions."""
    for module, path in SOURCES.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + alias.name for alias in node.names):
                    if (source := name if name in SOURCES else prefix[:-1]) in SOURCES:
                        yield module, source


def layer_of(module):
    folder = f"{module}.".split(".")[1]
    return LAYERS.index(folder) if (ROOT / "device/trapline" / folder).is_dir() and folder else -1


def may_import(module, name):
    own, other = (one.partition(".")[0] for one in (module, name))
    # The entry points reach everything.
    if module in ("trapline", "trapline.__main__") or module.startswith("trapline.cli"):
        return True
    last, base = PACKAGES.get(own, (None, None))
    if other != "trapline":
        return other in (own, base)
    return layer_of(name) <= (LAYERS.index(last) if last else layer_of(module))


def test_no_import_points_upwards():
    found = list(imports())
    assert ("trapline.cli.workstation", "trapline_export.bundle") in found
    assert not may_import("trapline.tracking.card", "trapline.messages.kinds")
    assert not may_import("trapline.clock", "trapline.runners")
    assert not may_import("trapline_training.run", "trapline_export.bundle")
    assert [pair for pair in found if not may_import(*pair)] == []


def test_no_modules_of_the_trap_or_the_fleet_import_each_other():
    graph = defaultdict(set)
    for module, name in imports():
        # The entry points load what they need only when it is asked for.
        if module.startswith(("trapline.", "trapline_fleet")) and module != "trapline.cli":
            graph[module].add(name)
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("trapline.cameras.pi") < order.index("trapline.cameras.capture")


def test_all_sql_is_in_the_stores_and_one_view_says_which_catches_count():
    def modules_with(pattern):
        return {module for module, path in SOURCES.items() if re.search(pattern, path.read_text())}

    with_sql = modules_with(r"\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA)\b|\.execute\(|sa\.select")
    assert {".".join(module.split(".")[:2]) for module in with_sql} == {
        "trapline.store",
        "trapline_fleet.storage",
    }
    assert modules_with("merged_into IS|NOT dismissed") == {"trapline.store.schema"}


def test_commands_that_only_read_load_no_vision():
    commands = ", ".join(f"trapline.cli.{name}" for name in ("report", "card", "model", "page"))
    script = f"import sys, {commands}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"cv2", "onnxruntime", "PIL", "scipy", "flask"} & set(loaded)
