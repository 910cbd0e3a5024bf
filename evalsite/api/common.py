from typing import Annotated, Any

from ninja import Schema
from ninja.pagination import LimitOffsetPagination
from pydantic import AfterValidator, ConfigDict, Field

from evalsite.names import storable

Text = Annotated[str, Field(max_length=500), AfterValidator(storable)]


class Problem(Schema):
    detail: str


class Input(Schema):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(default=100, ge=1, le=1000)
        offset: int = Field(default=0, ge=0, le=2**31)


def answers(success: Any, status: int = 200) -> dict[Any, Any]:
    return {status: success, frozenset({400, 401, 403, 404, 413, 422}): Problem}
