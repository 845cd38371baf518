PYTHON ?= python3
BIN := .venv/bin
PYTEST := pytest -n 2 --dist loadfile

.PHONY: demo test lint docs guide check-wheel check-platforms check-git-install test-lowest

demo: .venv/installed
	$(BIN)/stationwise demo

test: .venv/dev-installed
	$(BIN)/$(PYTEST)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, as a site that opens at out/manual/index.html.
docs: .venv/dev-installed
	rm -rf docs/reference/api out/manual
	$(BIN)/sphinx-build --quiet --fail-on-warning docs out/manual

# Bring the guide's printed results and pictures up to date.
guide: .venv/dev-installed
	$(BIN)/python scripts/run_guide.py

check-wheel: .venv/dev-installed
	rm -rf dist
	$(BIN)/python -m build
	scripts/check_install.sh $(PYTHON) "$(CURDIR)"/dist/*.whl

check-platforms: .venv/dev-installed
	scripts/check_wheels.sh $(BIN)/uv

check-git-install:
	scripts/check_install.sh $(PYTHON) "git+file://$(CURDIR)"

# The tests, with each dependency at the oldest version that pyproject.toml allows.
test-lowest: .venv/dev-installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct ".[test]"
	.venv/lowest/bin/$(PYTEST)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The newest release of a library may lack a wheel for this computer where an earlier one has it.
.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --only-binary :all: --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --prefer-binary --editable ".[dev]"
	touch $@ .venv/installed
