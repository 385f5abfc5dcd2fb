PYTHON ?= python3
BIN := .venv/bin
EXTRAS ?= local,dev,ui,documents
READY := .venv/ready-$(EXTRAS)

.PHONY: demo test check schemas constraints

demo: $(READY)
	$(BIN)/prompt-better optimize --prompts-dir example/prompts --prompt TicketTriage

test: $(READY)
	$(BIN)/pytest

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

schemas: $(READY)
	$(BIN)/prompt-better schemas --output schemas

constraints: $(READY)
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
