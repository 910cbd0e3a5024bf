"""Recognise a dialogue file by its content and read it."""

import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from evalsite.errors import UserError
from generation.formats import jsonl, parlai
from generation.formats.records import DialogueRecord

MAX_CHARACTERS = 500_000_000
MAX_LINE_CHARACTERS = 2_000_000
MAX_LINES = 10_000_000
MAX_DIALOGUES = 250_000


def read_dialogues(path: Path | str) -> list[DialogueRecord]:
    try:
        with Path(path).open("rb") as file:
            return parse_dialogues(file, str(path))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def parse_dialogues(file: IO[bytes], name: str) -> list[DialogueRecord]:
    """Every dialogue in the file, or an error that starts with `name`."""
    try:
        lines = _lines(file)
        first = next(lines, None)
        if first is None:
            raise UserError("the file is empty")
        if first[1].lstrip().startswith("{"):
            reader = jsonl.parse
        elif parlai.NUMBERED.match(first[1]):
            reader = parlai.parse
        else:
            raise UserError(
                f"line {first[0]}: {first[1][:40]!r} starts neither dialogue JSONL (a JSON object on each line) "
                "nor ParlAI text (numbered lines)"
            )
        records = list(islice(reader(chain([first], lines)), MAX_DIALOGUES + 1))
        if len(records) > MAX_DIALOGUES:
            raise UserError(f"the file has more than {MAX_DIALOGUES:,} dialogues")
        return records
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise UserError(f"{name}: the file is not UTF-8 text; save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{name}: the gzip file is damaged or cut short") from None


def _lines(file: IO[bytes]) -> Iterator[tuple[int, str]]:
    """Numbered lines that are not blank, within the limits."""
    buffered = io.BufferedReader(file)  # type: ignore[type-var]
    unpacked = gzip.GzipFile(fileobj=buffered) if buffered.peek(2)[:2] == b"\x1f\x8b" else buffered
    text = io.TextIOWrapper(unpacked, encoding="utf-8-sig")
    characters = 0
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
        characters += len(line)
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(f"line {number}: the line has more than {MAX_LINE_CHARACTERS:,} characters")
        if characters > MAX_CHARACTERS or number > MAX_LINES:
            raise UserError(f"the file unpacks to more than {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines")
        if "\0" in line:
            raise UserError(f"line {number}: the line holds a NUL character; save the file as UTF-8 text")
        if not line.isspace():
            yield number, line.rstrip("\n")
