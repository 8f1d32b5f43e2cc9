PYTHON ?= python3

.PHONY: demo nvidia schemas test

demo: .venv/ready
	.venv/bin/trapline demo

test: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/pytest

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

# Two environments, so that the demo never waits for torch.
.venv/ready: PACKAGE = .
.venv-dev/ready: PACKAGE = .[train,dev]
.venv/ready .venv-dev/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '$(PACKAGE)'
	touch $@
