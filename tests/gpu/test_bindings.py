"""The runner can call only what the fakes have. Here they are held to NVIDIA's real bindings."""

import re
import shutil
import subprocess

import pytest
from nvidia_wheels import missing, pins, run_with, wheel


def differences(pin, kind, version, **environment):
    verdicts = run_with([pin], "compare_fakes.py", kind, version, **environment)
    assert len(verdicts) > (50 if kind == "tensorrt" else 15)
    return {name for name, same in verdicts.items() if not same}


def tensorrt_differences(pin, fake_version, folder):
    """The bindings import once libraries with the right names and symbols exist."""
    if not (shutil.which("cc") and shutil.which("readelf")):
        missing("cc and readelf are not installed")
    (binding,) = wheel(pin).glob("tensorrt_bindings/*.so")
    listing = subprocess.check_output(["readelf", "-W", "-d", "--dyn-syms", binding], text=True)
    symbols = re.findall(r"GLOBAL +DEFAULT +UND ((?:create|get|init)\w+)$", listing, re.MULTILINE)
    (folder / "empty.c").write_text("".join(f"long {name}() {{ return 0; }}\n" for name in symbols))
    for library in re.findall(r"\[(libnv[\w.]+)\]", listing):
        subprocess.run(["cc", "-shared", "-fPIC", "empty.c", "-o", library], cwd=folder, check=True)
    return differences(pin, "tensorrt", fake_version, LD_LIBRARY_PATH=str(folder))


@pytest.mark.parametrize("pin", pins("tensorrt-cu12-bindings"))
def test_every_tensorrt_name_and_signature_is_real(pin, tmp_path):
    assert tensorrt_differences(pin, pin.split("==")[1], tmp_path) == set()


def test_the_comparison_notices_what_11_has_dropped(tmp_path):
    assert tensorrt_differences(pins("tensorrt-cu12-bindings==11")[0], "10.3.0", tmp_path) == {
        "BuilderFlag.FP16",
        "BuilderFlag.PREFER_PRECISION_CONSTRAINTS",
        "ILayer.precision",
        "ILayer.set_output_type",
        "has_fp16_flag",
    }


@pytest.mark.parametrize("pin", pins("cuda-bindings"))
def test_every_cuda_call_is_real(pin):
    assert differences(pin, "cuda", pin.split("==")[1]) == set()
