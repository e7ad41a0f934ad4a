VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin
PIP ?= $(BIN)/pip
READY := $(VENV)/.ready
PACKAGES := dccc_core storage flows deployments
PIN := uv pip compile pyproject.toml --extra test --extra lint --universal --python-version $(VERSION) \
	--no-annotate --no-header

.PHONY: install demo test lint bench pins

install: $(READY)

demo: $(READY)
	$(BIN)/dccc demo

test: $(READY)
	$(BIN)/pytest -n 3 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports

bench: $(READY)
	@test -n "$(CORPORA)" || { echo "Name the labelled corpora: make bench CORPORA=DIRECTORY"; exit 2; }
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[bench]'
	$(BIN)/python -m tests.benchmarks.clustering "$(CORPORA)" $(OPTIONS)

# Needs uv. The pins hold for every platform and every supported Python.
pins:
	$(PIN) --upgrade --quiet --output-file requirements.txt
	$(PIN) --extra transformer --constraint requirements.txt | grep -vxFf requirements.txt \
		> .ci/semantic-requirements.txt

# pip would compile on one core. Some libraries ship files that are not meant to compile.
$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --quiet --no-deps --no-compile --requirement requirements.txt
	$(PIP) install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -qq -j 0 -x '/tests?/' $(VENV)/lib $(PACKAGES) || true
	touch $@
