"""Fitting the guide's tables to cases, with no model call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from prompt_better.cases import Case
from prompt_better.cases.split import facet
from prompt_better.guide import choices, tagging
from prompt_better.guide.copies import Copies, copies_of
from prompt_better.guide.corpus import Corpus, Example
from prompt_better.guide.guess import guide_text
from prompt_better.guide.vocabulary import Vocabulary, vocabulary_of
from prompt_better.guide.words import LONGEST_TEXT, read
from prompt_better.spec import PromptFieldSpec, PromptSpec
from prompt_better.spec.tables import Tables
from prompt_better.spec.values import to_json

MOST_CASES, MOST_CHARACTERS = 2000, 300_000
MOST_PIECES, FEWEST_PIECES = 24_000, 3000
PIECE_BYTES, BYTES_OF_A_KEY = 700_000, 8


def guided_fields(spec: PromptSpec, cases: Sequence[Case]) -> list[PromptFieldSpec]:
    """The scored outputs that tables fitted to these cases can answer."""
    examples = _examples(spec, cases, range(len(cases)), vocabulary_of(MOST_PIECES))
    return [f for f in spec.scored_outputs if _is_chosen(f, examples) or copies_of(f, examples)]


def fit_tables(
    spec: PromptSpec, cases: Sequence[Case], groups: Sequence[int], *, balanced: bool = True
) -> Tables:
    """Tables for the guided fields. They do not depend on the order of the cases.

    The cases of one group count once together. With `balanced`, so do those of each label, in a
    field that takes one label.
    """
    vocabulary = vocabulary_of(_affordable_pieces(spec))
    examples = _examples(spec, cases, groups, vocabulary)
    chosen = [field for field in spec.scored_outputs if _is_chosen(field, examples)]
    copied = [(f, copies) for f in spec.scored_outputs if (copies := copies_of(f, examples))]
    corpus = Corpus(_with_copies(examples, [copies for _, copies in copied]), vocabulary)
    chooser = choices.ChoiceFitter(corpus, chosen)
    tagger = tagging.TaggerFitter(corpus) if copied else None
    return Tables(
        pieces=vocabulary.pieces,
        piece_mass=vocabulary.mass,
        piece_classes="",
        terms="".join(f"{term}\n" for term in chooser.terms),
        term_mass=chooser.mass,
        term_templates=choices.TEMPLATES if chosen else [],
        gram_sizes=choices.GRAM_SIZES if chosen else [],
        features="".join(f"{key}\n" for key in tagger.features) if tagger else "",
        feature_templates=tagging.TEMPLATES if tagger else [],
        familiar=chooser.familiar(),
        choices={field.name: chooser.choice(field, balanced) for field in chosen},
        taggers={f.name: tagger.tagger(f, copies) for f, copies in copied} if tagger else {},
    )


def _is_chosen(field: PromptFieldSpec, examples: Sequence[Example]) -> bool:
    if not field.is_choice:
        return False
    values = [example.output.get(field.name) for example in examples]
    if not field.is_array:
        return bool(values)
    labels = {label for value in values for label in value or []}
    return bool(field.enum) and len(labels) >= (field.min_count or 1)


def _affordable_pieces(spec: PromptSpec) -> int:
    """Each label costs a byte for each piece, so a prompt with many gets fewer pieces."""
    columns = sum(len(field.enum or ()) or 2 for field in spec.scored_outputs)
    return max(FEWEST_PIECES, min(MOST_PIECES, PIECE_BYTES // (columns + BYTES_OF_A_KEY)))


def _examples(
    spec: PromptSpec, cases: Sequence[Case], groups: Sequence[int], vocabulary: Vocabulary
) -> list[Example]:
    """As many cases as are quick to fit, taking each kind of answer and each group in turn."""
    rows = [
        (guide_text(case.inputs, case.turns), case.reference_output, group)
        for case, group in zip(cases, groups, strict=True)
    ]
    rows.sort(key=lambda row: sha256(to_json(row[:2]).encode(errors="replace")).digest())
    seen, turns = Counter[object](), []
    for _, output, group in rows:
        kind = tuple(facet(field, output.get(field.name)) for field in spec.scored_outputs)
        turns.append((seen[group], seen[kind]))
        seen.update([group, kind])
    examples, characters = [], 0
    for at in sorted(range(len(rows)), key=turns.__getitem__)[:MOST_CASES]:
        text, output, group = rows[at]
        if characters < MOST_CHARACTERS:
            examples.append(Example(read(text, vocabulary.rows, ""), output, group))
        characters += min(len(text), LONGEST_TEXT)
    return examples


def _with_copies(examples: Sequence[Example], copies: Sequence[Copies]) -> list[Example]:
    values = [each.spans for each in copies if not each.drops_words]
    return [
        example._replace(copied={w for spans in values for span in spans[at] or [] for w in span})
        for at, example in enumerate(examples)
    ]
