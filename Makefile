PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
# Tests spend much of their time on fsync, so they work in memory where there are 8 GB of it to spare.
IN_MEMORY := $(shell [ "$$(df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 { print $$4 }')" -gt 8000000 ] 2>/dev/null && \
	! grep -q ' /dev/shm .*noexec' /proc/mounts && echo TMPDIR=/dev/shm)

# Without cached bytecode, each of the many processes that the tests start would compile gumleaf again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs bench soak lock

demo: .venv/.installed
	$(BIN)/gumleaf demo

# Three processes fill two cores, since many tests wait for a server.
test: .venv/.tested
	$(MAKE) --no-print-directory -j2 services lint
	$(IN_MEMORY) $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.tested
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports --no-cache

.PHONY: services
services: .venv/.tested
	bash tests/install-services.sh

bench: services
	$(BIN)/python -m benchmarks $(ARGS)

soak: services
	GUMLEAF_TEST_THOROUGH=1 $(IN_MEMORY) $(BIN)/pytest -n 3 --timeout 3600 $$(grep -rl support.effort tests --include='test_*.py')
	$(IN_MEMORY) $(BIN)/python -m benchmarks.model
	$(BIN)/python -m benchmarks.soak $(ARGS)

docs: .venv/.installed
	$(BIN)/python -m tools.reference

prefect.yaml: src/gumleaf/operations.py | .venv/.installed
	$(BIN)/python -m gumleaf.service.deployments > $@.new && mv $@.new $@

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o requirements.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.txt uv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --constraint requirements.txt --editable .
	touch $@

.venv/.tested: .venv/.installed
	$(INSTALL) --requirement requirements.txt
	touch $@
