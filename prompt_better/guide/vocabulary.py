"""The public list of words and parts of words, with what is known of each before any case."""

from __future__ import annotations

import json
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from prompt_better.cases.identity import fold
from prompt_better.guide.columns import Floats, column_of, values_of
from prompt_better.guide.words import LONGEST_PIECE, WORDS, rows_of
from prompt_better.spec.tables import LEVELS

# A vector of the usual length has this mass, so that the levels of a column are well used.
USUAL_MASS = 12


class Vocabulary:
    """The most frequent of WordLlama's tokens, folded, in some scripts and in Latin."""

    def __init__(self, size: int, scripts: frozenset[str]) -> None:
        spellings, vectors = _tokens()
        usable = [piece for piece in spellings if script_of(piece) in {"", "LATIN", *scripts}]
        # A single character is what is left of a word that has no longer piece.
        usable.sort(key=lambda piece: (len(piece) > 1, script_of(piece) not in scripts))
        kept = sorted(usable[:size])
        self.pieces = "".join(f"{piece}\n" for piece in ["", *kept])
        self.rows = rows_of(self.pieces)
        plain = np.array([0] + [spellings[piece].get(piece, 0) for piece in kept])
        first = np.array([0] + [min(spellings[piece].values()) for piece in kept])
        self._has_plain = plain > 0
        self.vectors: Floats = vectors[np.where(self._has_plain, plain, first)].astype(np.float32)
        self.vectors[0] = 0
        lengths = np.linalg.norm(self.vectors, axis=1)
        self.directions: Floats = self.vectors / np.maximum(lengths, 1e-6)[:, None]
        self.vectors *= USUAL_MASS**0.5 / np.median(lengths)
        self.mass = column_of(np.clip((self.vectors**2).sum(axis=1), 1, LEVELS), unit=1)
        self.masses = values_of(self.mass)
        has_capital = np.array([False] + [set(spellings[piece]) != {piece} for piece in kept])
        self.casing: Floats = np.column_stack(
            [self._has_plain, has_capital, plain == first, np.log1p(first / 1000) / 3]
        ).astype(np.float32)
        """How each piece is usually written, and how rare it is."""
        self.scripts = np.array(["UNKNOWN", *map(script_of, kept)])

    def is_ordinary(self, word: str) -> bool:
        """Whether it is a sign or is listed in lower case, which a name seldom is."""
        is_sign = len(word) == 1 and not word.isalpha()
        return is_sign or bool(self._has_plain[self.rows.get(f" {word}", 0)])

    def pooled(self, values: Floats, rows: list[int]) -> Floats:
        """The sum of some pieces' values, scaled as the guide scales it when it runs."""
        total: Floats = values[rows].sum(axis=0) / max(self.masses[rows].sum(), 1) ** 0.5
        return total


@lru_cache(maxsize=2)
def vocabulary_of(size: int, scripts: frozenset[str]) -> Vocabulary:
    return Vocabulary(size, scripts)


@cache
def _tokens() -> tuple[dict[str, dict[str, int]], NDArray[np.float16]]:
    """Each folded piece with the rank of each of its spellings, frequent first, and the vectors."""
    # WordLlama's own loader can download, so its files are read without importing it.
    folder = Path(str(distribution("wordllama").locate_file("wordllama")))
    listing = (folder / "tokenizers/l2_supercat_tokenizer_config.json").read_text(encoding="utf-8")
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for token, rank in sorted(json.loads(listing)["model"]["vocab"].items(), key=lambda t: t[1]):
        written = token.replace("▁", " ")
        bare = written.removeprefix(" ")
        is_word = WORDS.fullmatch(bare) and (bare == "0" or not bare.isdecimal())
        if is_word and len(written) <= LONGEST_PIECE:
            spellings[written.removesuffix(bare) + fold(bare)][written] = rank
    vectors = load_file(str(folder / "weights/l2_supercat_256.safetensors"))["embedding.weight"]
    return spellings, vectors


@cache
def script_of(piece: str) -> str:
    """The first word of the name of a piece's letters, such as LATIN. Signs have none."""
    return unicodedata.name(piece[-1], "").partition(" ")[0] if piece[-1].isalpha() else ""
