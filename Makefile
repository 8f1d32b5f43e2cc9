PYTHON ?= python3

.PHONY: demo test

demo: .venv/ready
	.venv/bin/trapline demo

test: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/pytest

# Two environments, so that the demo never waits for torch.
.venv/ready: PACKAGE = .
.venv-dev/ready: PACKAGE = .[train,dev]
.venv/ready .venv-dev/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '$(PACKAGE)'
	touch $@
