# `make demo` and `make test` each set up .venv first.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test

demo: .venv/ready
	$(BIN)/whyscan demo

test: .venv/ready
	$(BIN)/ruff check src tests benchmarks
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

# PyPI's PyTorch for Linux brings gigabytes of CUDA, so without an NVIDIA driver the CPU build goes in first.
.venv/ready: pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(BIN)/pip install -q --no-deps --retries 1 torch --extra-index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(BIN)/pip install -q --no-compile -e '.[dev]'
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib src || true  # pip would do this on one core
	touch $@
