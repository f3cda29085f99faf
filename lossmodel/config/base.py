"""The base of every config section, and numbers as actuaries write them."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

_NUMBER = r"[+-]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})? ?%?"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text.strip()) is not None


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, found {str(value).lower()}")
    if not isinstance(value, str):
        return value
    if not is_number(value):
        raise ValueError(f"expected a number, found {value!r}. Write it like 1000000, 1_000_000, 1e6 or 2.5%")
    # Decimal, so that 99.9% is the same float as 0.999.
    text = value.strip()
    return float(Decimal(text.rstrip(" %")) / (100 if text.endswith("%") else 1))


def _positive(value: float) -> float:
    if value <= 0:
        raise ValueError(f"must be above 0, found {value:g}")
    return value


def _probability(value: float) -> float:
    if 0 < value < 1:
        return value
    hint = f". Did you mean {value:g}% or {value / 100:g}?" if 1 < value < 100 else ""
    raise ValueError(f"must lie between 0 and 1, both excluded, found {value:g}{hint}")


Number = Annotated[
    float,
    Field(allow_inf_nan=False),
    BeforeValidator(_number),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "string", "pattern": f"^{_NUMBER}$"}]}),
]
Positive = Annotated[Number, AfterValidator(_positive)]
Probability = Annotated[Number, AfterValidator(_probability)]
