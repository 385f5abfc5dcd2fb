"""What tokens cost, by the table that ships in genai-prices. Nothing is fetched."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from prompt_better.settings import LOCAL

_PER_MILLION = 1_000_000


class Cost(NamedTuple):
    """The price of a call, in US dollars."""

    input: float
    output: float

    @property
    def total(self) -> float:
        return self.input + self.output


Pricing = Callable[[str, int, int, str], Cost | None]


def cost_of(model: str, input_tokens: int, output_tokens: int, provider: str = "") -> Cost | None:
    """None for a model whose price is not known."""
    if model.startswith((LOCAL, "apple:")) or provider in ("ollama", "lmstudio", "vllm"):
        return Cost(0.0, 0.0)
    from genai_prices import Usage, calc_price  # Slow to import.

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    maker, _, name = model.rpartition("/")
    for reference, seller in ((model, provider or None), (name, maker or None)):
        with suppress(LookupError):
            price = calc_price(usage, reference, provider_id=seller)
            return Cost(float(price.input_price), float(price.output_price))
    return None


def price_list() -> Iterator[tuple[str, Cost]]:
    """Each known model as `provider/model`, with the cost of a million tokens in short calls."""
    from genai_prices.data_snapshot import get_snapshot

    for provider in get_snapshot().providers:
        for model in provider.models:
            if cost := cost_of(model.id, 1000, 1000, provider.id):
                scale = _PER_MILLION / 1000
                yield f"{provider.id}/{model.id}", Cost(cost.input * scale, cost.output * scale)
