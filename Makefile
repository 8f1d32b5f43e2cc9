PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
python3.10_in = rm -rf $(1) && \
	micromamba create --yes --quiet --prefix '$(CURDIR)/$(1)' --channel conda-forge python=3.10 pip

# One thread each, or the workers' threads spin against each other.
PYTEST = OMP_NUM_THREADS=1 $(dir $<)bin/pytest
TWO_WORKERS = --numprocesses=2 --dist=worksteal
TOOLCHAIN_TESTS = tests/jetpack tests/gpu tests/test_packaging.py
# Makes a target wait for these, where the same command asks for them too.
after = $(filter $(1),$(MAKECMDGOALS))

# The trap's tests often wait for a broker or a timeout. The parts under `nice` use the cores
# meanwhile, and give way at once, so that those tests keep their deadlines.
MAKEFLAGS += --jobs

.PHONY: demo jetpack lint nvidia schemas test test-oldest test-toolchains test-trap test-workstation

demo: .venv/ready
	.venv/bin/trapline demo

test: lint test-trap test-workstation test-toolchains

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	nice .venv-dev/bin/mypy

# Every test that the next two leave.
test-trap: .venv-dev/ready | $(call after,test-oldest)
	$(PYTEST) $(TWO_WORKERS) $(addprefix --ignore=,tests/workstation $(TOOLCHAIN_TESTS))

test-workstation: .venv-dev/ready
	nice env $(PYTEST) $(TWO_WORKERS) tests/workstation

test-toolchains: .venv-dev/ready | $(call after,jetpack nvidia)
	nice env $(PYTEST) $(TOOLCHAIN_TESTS)

# The device's tests on the oldest versions that it supports, which are JetPack 6's. The installer
# has its own test there, in tests/jetpack. Browsers and long waits would add only time.
test-oldest: .venv-oldest/ready
	$(PYTEST) $(TWO_WORKERS) tests/device \
		-k 'not (the_installer or in_a_browser or endurance or page_process or fatal_photos)'

schemas: .venv/ready
	.venv/bin/python -m trapline.messages.schemas docs/schemas

# NVIDIA's wheels, for tests/gpu. A folder each, since they share module names.
nvidia: .venv-nvidia/ready

.venv-nvidia/ready: tests/gpu/wheels.txt | .venv-dev/ready
	rm -rf $(@D)
	for pin in $$(grep -v '^#' $<); do \
		.venv-dev/bin/python -m pip install --quiet --target $(@D)/$$pin $$pin || exit; \
	done
	touch $@

# A stand-in for JetPack 6's own Python, for tests/jetpack. It is no venv, since a venv made from a
# venv does not see its packages.
jetpack: .venv-jetpack/ready

.venv-jetpack/ready: SITE = $(@D)/lib/python3.10/site-packages
.venv-jetpack/ready: tests/jetpack/system.txt tests/jetpack/sitecustomize.py
	$(call python3.10_in,$(@D))
	$(@D)/bin/python -m pip download --quiet --constraint $< --dest $(@D)/share/python-wheels \
		pip setuptools
	$(@D)/bin/python -m pip install --quiet --no-compile --no-deps --requirement $<
	@# pip does not know of JetPack's OpenCV, and the installer only imports TensorRT.
	rm -r $(SITE)/opencv_python_headless-*.dist-info
	touch $(SITE)/tensorrt.py
	cp tests/jetpack/sitecustomize.py $(SITE)/..
	touch $@

# For OLDEST_PYTHON, on a machine that has no Python 3.10.
.venv-python3.10/bin/python:
	$(call python3.10_in,.venv-python3.10)

# Separate environments, so that the demo never waits for torch.
.venv/ready: PACKAGE = .
.venv-dev/ready: PACKAGE = .[train,fleet,dev]
.venv-oldest/ready: PACKAGE = .[test]
.venv-oldest/ready: PINS = 'numpy==1.24.*' 'opencv-python-headless==4.8.*' 'onnxruntime==1.18.1'
.venv-oldest/ready: PYTHON = $(OLDEST_PYTHON)
.venv/ready .venv-dev/ready .venv-oldest/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '$(PACKAGE)' $(PINS)
	touch $@
