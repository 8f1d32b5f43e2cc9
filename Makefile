PYTHON ?= python3
OLDEST_PYTHON ?= python3.10

.PHONY: demo nvidia schemas test test-oldest

demo: .venv/ready
	.venv/bin/trapline demo

test: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	@# One thread each, or the two workers' torch threads spin against each other.
	OMP_NUM_THREADS=1 .venv-dev/bin/pytest --numprocesses=2 --dist=worksteal

# The device's tests on the oldest versions that it supports, which are JetPack 6's.
test-oldest: .venv-oldest/ready
	.venv-oldest/bin/pytest --numprocesses=2 tests/device

schemas: .venv/ready
	.venv/bin/python -m trapline.mqtt.schemas docs/schemas

# NVIDIA's wheels, for tests/gpu. A folder each, since they share module names.
nvidia: .venv-nvidia/ready

.venv-nvidia/ready: tests/gpu/wheels.txt | .venv-dev/ready
	rm -rf $(@D)
	for pin in $$(grep -v '^#' $<); do \
		.venv-dev/bin/python -m pip install --quiet --target $(@D)/$$pin $$pin || exit; \
	done
	touch $@

# Separate environments, so that the demo never waits for torch.
.venv/ready: PACKAGE = .
.venv-dev/ready: PACKAGE = .[train,fleet,dev]
.venv-oldest/ready: PACKAGE = .[test]
.venv-oldest/ready: PINS = 'numpy==1.24.*' 'opencv-python-headless==4.8.*'
.venv-oldest/ready: PYTHON = $(OLDEST_PYTHON)
.venv/ready .venv-dev/ready .venv-oldest/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '$(PACKAGE)' $(PINS)
	touch $@
