# Each target does its own set-up, in .venv. All that it needs is Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install demo test test-quick lint check-install readers fonts picture

install: $(READY)

$(READY): pyproject.toml setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/mtls-hf demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# About a minute, and no model is downloaded.
QUICK_TESTS := tests/text tests/render tests/data/formats tests/heads tests/model/test_context.py \
	tests/split/test_sentences.py tests/split/test_line_joining.py tests/evaluation/test_scoring.py \
	tests/evaluation/test_conll2018.py tests/test_modeling.py tests/test_tokenization.py tests/commands/test_predict.py

test-quick: $(READY)
	HF_HUB_OFFLINE=1 $(BIN)/pytest --quiet $(QUICK_TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

check-install:
	PYTHON=$(PYTHON) tools/check_install.sh

# The targets below rewrite committed files. The first two are large, so commit them rarely.
readers: $(READY)
	$(BIN)/python tools/build_readers.py

# On Debian 12, whose fonts the committed archive holds.
fonts: $(READY)
	rm -rf build/fonts && mkdir -p build/fonts
	cd build/fonts && apt-get download fonts-noto-core fonts-noto-cjk fonts-unifont
	cd build/fonts && for package in *.deb; do dpkg-deb --extract "$$package" root; done
	$(BIN)/python tools/build_fonts.py build/fonts/root

picture: $(READY)
	$(BIN)/python tools/draw_readme_picture.py
