"""Dialogue JSONL: one `{"personas": [[...], [...]], "turns": [...]}` a line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from evalsite.errors import UserError
from generation.formats.records import DialogueRecord

MAX_NESTING = 20


def parse(lines: Iterable[tuple[int, str]]) -> Iterator[DialogueRecord]:
    for line, text in lines:
        fields = _load(line, text)
        turns, personas = _take(fields, "turns", line), _take(fields, "personas", line) or [[], []]
        if not _is_strings(turns):
            raise UserError(f'line {line}: "turns" must be a list of strings, as in {{"turns": ["hi", "hello"]}}')
        if not (isinstance(personas, list) and len(personas) == 2 and all(map(_is_strings, personas))):
            raise UserError(f'line {line}: "personas" must be two lists of strings, one for each speaker')
        yield DialogueRecord(personas, turns, fields, format="jsonl").checked(line)


def dump(record: DialogueRecord) -> str:
    return json.dumps({"personas": record.personas, "turns": record.turns, **record.extra}, ensure_ascii=False) + "\n"


def _load(line: int, text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"line {line}, column {error.colno}: not valid JSON ({error.msg}); each line must be one whole dialogue"
        ) from None
    except (RecursionError, ValueError):
        raise UserError(f"line {line}: a value is too long or too deeply nested") from None
    if not isinstance(fields, dict):
        raise UserError(f"line {line}: expected one JSON object on each line")
    _check_storable(fields, line, MAX_NESTING)
    return fields


def _check_storable(value: Any, line: int, depth: int) -> None:
    """Refuse what JSON can spell but Postgres cannot store."""
    if isinstance(value, str):
        if "\0" in value or (not value.isascii() and value.encode(errors="replace").decode() != value):
            raise UserError(f"line {line}: a string holds a NUL character or half of a surrogate pair")
    elif isinstance(value, float):
        if value - value != 0:
            raise UserError(f"line {line}: {value} is not a JSON number; use null")
    elif isinstance(value, list | dict):
        if not depth:
            raise UserError(f"line {line}: values are nested more than {MAX_NESTING} deep")
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(part, line, depth - 1)


def _take(fields: dict[str, Any], name: str, line: int) -> Any:
    keys = [key for key in fields if key.strip().lower() == name]
    if len(keys) > 1:
        raise UserError(f'line {line}: "{name}" is given twice, as "{keys[0]}" and "{keys[1]}"')
    return fields.pop(keys[0]) if keys else None


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(part, str) for part in value)
