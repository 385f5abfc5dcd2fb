"""What every part of a spec has in common."""

from __future__ import annotations

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator


class SpecPart(BaseModel):
    """Immutable, keeps unknown keys, and reads `null` as "not given"."""

    model_config = ConfigDict(
        extra="allow", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some keys changed. Unlike `model_copy`, it carries no caches."""
        kept = {key: value for key, value in self if key in self.model_fields_set}
        return self.model_validate(kept | changes)
