"""Choosing the nearest demos. `docs/requests.md` defines the steps for other languages."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from prompt_better.guide.words import WORDS

_GRAM = 4


def terms(folded: str) -> list[str]:
    """Each word's character 4-grams and each pair of adjacent words, once, in order."""
    words = ["0" if match[1] else match[0] for match in WORDS.finditer(folded)]
    found = [gram for word in words for gram in _grams(word)]
    found += [f"{first}\n{second}" for first, second in pairwise(["", *words])]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=1 << 16)
def _grams(word: str) -> tuple[str, ...]:
    padded = f" {word} "
    return tuple(padded[at : at + _GRAM] for at in range(max(1, len(padded) - _GRAM + 1)))


Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

K1, B = 1.2, 0.75
SHORTLIST = 48
RIDGE = 0.5
# Scores are compared at this grain, so that the order of a sum cannot change the choice.
GRAIN = 1e6


class NearestIndex:
    """BM25 over a pool's input keys, with a vote among the neighbours on the kind of answer."""

    def __init__(self, keys: Sequence[str], facets: Sequence[Sequence[str]]) -> None:
        self._term_ids: dict[str, int] = {}
        self._copies: dict[str, list[int]] = defaultdict(list)
        self._terms_of: list[Indices] = []
        for index, key in enumerate(keys):
            self._copies[key].append(index)
            ids = [self._term_ids.setdefault(term, len(self._term_ids)) for term in terms(key)]
            self._terms_of.append(np.array(ids, dtype=np.intp))
        self._size = len(keys)
        self._lengths = np.array([len(ids) for ids in self._terms_of])
        all_terms = np.concatenate(self._terms_of)
        owners = np.repeat(np.arange(self._size), self._lengths)
        counts = np.bincount(all_terms)
        self._postings = np.split(owners[np.argsort(all_terms)], np.cumsum(counts)[:-1])
        self._counts = counts
        self._idf = np.log(1 + (self._size - counts + 0.5) / (counts + 0.5))
        relative_length = self._lengths / max(self._lengths.mean(), 1)
        self._length_weight = (K1 + 1) / (1 + K1 * (1 - B + B * relative_length))
        self._norms = np.sqrt(np.bincount(owners, self._idf[all_terms], self._size))
        self._facets = [np.unique(c, return_inverse=True)[1] for c in zip(*facets, strict=True)]

    def nearest(self, key: str, count: int, vote: float, hidden: Collection[str] = ()) -> list[int]:
        """The best `count` of the pool, best first, without the input and the `hidden` keys."""
        ids = [self._term_ids[term] for term in terms(key) if term in self._term_ids]
        shared: Floats = np.zeros(self._size)
        if ids:
            owners = np.concatenate([self._postings[term] for term in ids])
            shared += np.bincount(owners, np.repeat(self._idf[ids], self._counts[ids]), self._size)
        left_out = [at for each in (key, *hidden) for at in self._copies.get(each, ())]
        allowed = np.delete(np.arange(self._size), left_out)
        similarity = shared * self._length_weight
        ranked = _best_first(allowed, similarity)
        neighbours = ranked[:SHORTLIST][shared[ranked[:SHORTLIST]] > 0]
        if vote and len(neighbours):
            weights = self._ridge_weights(neighbours, shared[neighbours], self._idf[ids].sum())
            support = sum(
                np.bincount(facet[neighbours], weights, self._size)[facet] for facet in self._facets
            )
            ranked = _best_first(allowed, similarity / similarity[ranked[0]] + vote * support)
        return [int(index) for index in ranked[:count]]

    def _ridge_weights(self, neighbours: Indices, shared: Floats, mass: float) -> Floats:
        """The mix of neighbours that best rebuilds the input, so that look-alikes share a vote."""
        held = np.concatenate([self._terms_of[index] for index in neighbours])
        rows = np.repeat(np.arange(len(neighbours)), self._lengths[neighbours])
        # A term of one neighbour alone adds only to the diagonal, which is known.
        is_common = np.bincount(held) > 1
        rows, held = rows[is_common[held]], held[is_common[held]]
        columns = np.cumsum(is_common)[held] - 1
        vectors = np.zeros((len(neighbours), np.count_nonzero(is_common)))
        vectors[rows, columns] = np.sqrt(self._idf[held]) / self._norms[neighbours][rows]
        gram = np.einsum("ik,jk->ij", vectors, vectors)  # BLAS would wait for its threads.
        np.fill_diagonal(gram, 1 + RIDGE)
        weights: Floats = np.linalg.solve(gram, shared / (self._norms[neighbours] * mass**0.5))
        return weights


@lru_cache(maxsize=2)
def index_of(keys: tuple[str, ...], facets: tuple[tuple[str, ...], ...]) -> NearestIndex:
    """The candidates of a search share one pool, so they share its index."""
    return NearestIndex(keys, facets)


def _best_first(indices: Indices, scores: Floats) -> Indices:
    """A tie goes to the demo that comes first in the pool."""
    return indices[np.argsort(-np.floor(scores[indices] * GRAIN + 0.5), kind="stable")]
