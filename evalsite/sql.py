"""Plain SQL for the statements that every answer runs. Building them with the ORM takes longer than running them."""

from datetime import datetime
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model

ModelT = TypeVar("ModelT", bound=Model)


def find(model: type[ModelT], column: str, value: object, *, lock: bool = False) -> ModelT | None:
    """The row with this value in a unique column. `lock` holds it until the transaction ends."""
    # SQLite has no row locks, and needs none: its transactions take turns.
    ending = " FOR NO KEY UPDATE" if lock and connection.features.has_select_for_update else ""
    sql = f"SELECT * FROM {model._meta.db_table} WHERE {column} = %s{ending}"
    return next(iter(model._base_manager.raw(sql, [value])), None)


def get(model: type[ModelT], pk: int, *, lock: bool = False) -> ModelT:
    if (found := find(model, "id", pk, lock=lock)) is None:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    return found


def select(sql: str, *values: object) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, _adapted(values))
        return cursor.fetchall()


def change(sql: str, *values: object) -> int:
    """Says how many rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(sql, _adapted(values))
        return cursor.rowcount


def _adapted(values: tuple) -> list[Any]:
    return [connection.ops.adapt_datetimefield_value(v) if isinstance(v, datetime) else v for v in values]
