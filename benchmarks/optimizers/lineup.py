"""The contenders, in the order in which they are run and reported."""

from functools import partial

from benchmarks.optimizers import baseline, ours, peers
from benchmarks.optimizers.contender import Contender

CONTENDERS: dict[str, Contender] = {
    "copy": baseline.copy_nearest,
    "draft": ours.first_draft,
    "ours": ours.optimized,
    "ours-20-calls": partial(ours.optimized, flags=("--max-calls", "20")),
    "ours-30-cases": partial(ours.optimized, cases=30),
    "ours-medium": partial(ours.optimized, flags=("--auto", "medium")),
    "ours-heavy": partial(ours.optimized, flags=("--auto", "heavy")),
    "labeled": peers.labeled_few_shot,
    "knn": peers.knn_few_shot,
    "miprov2": peers.miprov2,
    "gepa": peers.gepa,
}
