PYTHON ?= python3
BIN := .venv/bin
STAGES := collector deploy labeler router server simulator trainer
SCRIPTS := .ci/* router/files/* $(addprefix tests/support/openwrt/,bin/* sbin/* etc/rc.common etc/init.d/* etc/rc.button/*)
TREE := build/tree

.PHONY: setup demo test lint format bench

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "adapose needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[train,mmpose-runtime,mediapipe,router,import,dev]"
	$(BIN)/python -m pip install --no-deps mmpose==1.3.2
	touch $@

demo: setup
	$(BIN)/adapose demo $(ARGS)

# Half of the tests compute and half wait on real time, so two at once nearly halve it.
test: setup
	$(if $(ARGS),$(BIN)/pytest $(ARGS),OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder)

# mypy and import-linter cannot follow the mapping of folders into adapose.*, so they get a copy laid out as installed.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	if command -v shellcheck >/dev/null; then shellcheck $(SCRIPTS); else echo "shellcheck is absent: skipped"; fi
	rm -rf $(TREE) && mkdir -p $(TREE) && cp -Rp adapose $(TREE) && cp -Rp $(STAGES) $(TREE)/adapose
	cd $(TREE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy adapose
	cd $(TREE) && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)
