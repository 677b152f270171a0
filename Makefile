PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of processes, so each module is compiled once, when it is first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test gallery

demo: .venv/base
	$(BIN)/trompe build slant IN_photo --set IN_photo.limit=96 --out data
	$(BIN)/python -c 'from datasets import load_dataset; \
	print(*(load_dataset("data", name, split="test") for name in ("slant", "IN_photo")), sep="\n")'

test: .venv/everything
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

gallery: .venv/base
	$(BIN)/trompe preview docs/gallery/textures.toml --limit 18 --out docs/gallery/textures.png
	$(BIN)/trompe preview docs/gallery/surfaces.toml --limit 2 --out docs/gallery/surfaces.png
	$(BIN)/trompe preview docs/gallery/cues.toml --limit 2 --out docs/gallery/cues.png
	$(BIN)/trompe preview slant_cues --limit 12 --out docs/gallery/conflicts.png
	$(BIN)/trompe preview slant_pairs --limit 12 --out docs/gallery/pairs.png
	$(BIN)/trompe preview IN_photo --set signal=0.75 --seed 4 --limit 12 --out docs/gallery/photo.png
	$(BIN)/trompe preview IN_plate IN_orientation IN_contour --limit 6 --out docs/gallery/recipes.png
	$(BIN)/trompe preview docs/gallery/illusions.toml --limit 6 --out docs/gallery/illusions.png

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/everything: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[all,dev,inspect,trl]'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
