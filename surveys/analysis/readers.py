"""Judgments from files: Judgment CSV or JSONL, Arena battles, and the bundle of a published study."""

import csv
import io
import itertools
import json
import re
import zipfile
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

from pydantic import ValidationError

from evalsite.errors import UserError
from surveys.analysis.judgments import CHOICE_COLUMNS, RATING_COLUMNS, Judgments, encode, is_known
from surveys.analysis.record import Record

BUNDLE_JUDGMENTS, BUNDLE_RECORD = "judgments.csv", "study.json"
MAX_BYTES = 2_000_000_000
MAX_ARRAY_BYTES = 500_000_000  # a JSON array is parsed whole
MAX_LINE = 10_000_000
MAX_TITLE_LINES = 50
SEPARATORS = ",;\t|"
ARENA_WINNERS = {"model_a": "a", "model_b": "b", "tie": "tie", "tie (bothbad)": "tie", "both_bad": "tie"}
ARENA_COLUMNS = (*CHOICE_COLUMNS, "status", "words_a", "words_b")
SPREADSHEET_GUARD = re.compile(r"^'(?=[=+\-@\t\r])")


def read_judgments(file: IO[bytes]) -> tuple[Judgments, Record]:
    """Read any supported format, recognised by its content."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    is_zip = file.read(4) == b"PK\x03\x04"
    file.seek(0)
    return _read_bundle(file) if is_zip else (_with_distinct_names(_read_text(file, size)), Record())


def _read_bundle(file: IO[bytes]) -> tuple[Judgments, Record]:
    try:
        with zipfile.ZipFile(file) as bundle:
            if not {BUNDLE_JUDGMENTS, BUNDLE_RECORD} <= set(bundle.namelist()):
                raise UserError("This archive is not an Evalsite bundle. If it is a spreadsheet, save it as CSV UTF-8.")
            _limit(bundle.getinfo(BUNDLE_RECORD).file_size, MAX_ARRAY_BYTES // 10)
            record = Record.model_validate_json(bundle.read(BUNDLE_RECORD))
            return _read_text(bundle.open(BUNDLE_JUDGMENTS), bundle.getinfo(BUNDLE_JUDGMENTS).file_size), record
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise UserError(f"The bundle cannot be unpacked: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(
            f"{BUNDLE_RECORD}, at {'.'.join(map(str, problem['loc'])) or 'top'}: {problem['msg']}"
        ) from None


def _limit(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"The file holds {size // 10**6:,} MB; the limit for its format is {limit // 10**6:,} MB.")


def _read_text(file: IO[bytes], size: int) -> Judgments:
    _limit(size, MAX_BYTES)
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    try:
        start = text.read(4096).lstrip()
        text.seek(0)
        if not start:
            raise UserError("The file is empty.")
        if re.match(r"\[\s*[{\[\]]", start):
            _limit(size, MAX_ARRAY_BYTES)
            return _from_records(enumerate(_parse_json(text.read(), 1), 1), "Record")
        if start[0] == "{":
            lines = ((number, _parse_json(line, number)) for number, line in enumerate(_lines(text), 1) if line.strip())
            return _from_records(lines, "Line")
        return _read_csv(_lines(text))
    except UnicodeDecodeError:
        raise UserError("The file is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”.") from None
    finally:
        text.detach()


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise UserError(f"A line is longer than {MAX_LINE:,} characters, which is the limit.")
        yield line


def _column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().casefold())


def _kind(names: list[str]) -> tuple[str, ...]:
    """The columns required of the kind of judgment that these names come closest to."""
    return max(CHOICE_COLUMNS, RATING_COLUMNS, key=lambda required: len(set(required) & set(names)))


def _missing(names: list[str]) -> list[str]:
    return [name for name in _kind(names) if name not in names]


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names. Titles above it are skipped."""
    closest: list[str] = []
    for number, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            names = [_column_name(cell) for cell in cells]
            if not _missing(names):
                return number, separator, names
            closest = min(closest, names, key=lambda found: len(_missing(found)))
    missing, required = ", ".join(_missing(closest)), ", ".join(_kind(closest))
    raise UserError(f"The header has no column named {missing}. Judgments need the columns {required}.")


def _read_csv(text: Iterator[str]) -> Judgments:
    header_line, separator, names = _find_header(text)
    required = _kind(names)
    wanted = [name if is_known(name, required) else None for name in names]
    for name, count in Counter(filter(None, wanted)).items():
        if count > 1:
            raise UserError(f"Line {header_line}: the header has two columns named {name}.")
    csv.field_size_limit(MAX_LINE)  # files often carry the judged texts too
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    lines, width, item = array("I"), len(names), names.index("item")

    def rows() -> Iterator[list[str]]:
        line = header_line + 1
        try:
            for row in reader:
                if len(row) != width:
                    if "".join(row[width:]).strip():
                        raise UserError(
                            f"Line {line} has {len(row)} cells, but the header has {width}. "
                            f"Text that holds the separator must be in double quotes."
                        )
                    row = (row + [""] * width)[:width]
                if row[item].strip() or "".join(row).strip():
                    lines.append(line)
                    yield row
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"Line {line} is not valid CSV ({error}). Check its quote marks.") from None

    columns = encode(wanted, rows())
    columns = {name: column.relabel(lambda cell: SPREADSHEET_GUARD.sub("", cell)) for name, column in columns.items()}
    return Judgments.checked(columns, lambda row: f"Line {lines[row]}")


def _with_distinct_names(judgments: Judgments) -> Judgments:
    """Refuse names that may be one name typed in two ways, since either guess would change the result."""
    for labels in (judgments.systems, judgments.labels("question")):
        spellings: dict[str, str] = {}
        for label in labels:
            other = spellings.setdefault(" ".join(label.casefold().split()), label)
            if other != label:
                raise UserError(
                    f"“{other}” and “{label}” differ only in letter case or spacing. "
                    "Spell them alike if they are the same, or rename one."
                )
    return judgments


def _parse_json(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
        raise UserError(f"Line {line} is not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise UserError(f"The JSON from line {first_line} is nested too deeply, or has too long a number.") from None


def _from_records(records: Iterable[tuple[int, Any]], noun: str) -> Judgments:
    remaining = iter(records)
    head = list(itertools.islice(remaining, 1))
    keys = list(head[0][1]) if head and isinstance(head[0][1], dict) else []
    arena, required = "annotator" not in keys, _kind(keys)
    names = (
        ARENA_COLUMNS if arena else tuple(dict.fromkeys([*required, *(key for key in keys if is_known(key, required))]))
    )
    numbers = array("I")

    def rows() -> Iterator[list[str]]:
        for number, record in itertools.chain(head, remaining):
            place = f"{noun} {number}"
            if not isinstance(record, dict):
                raise UserError(f"{place} must be a JSON object.")
            cells = _battle(record, place) if arena else [record.get(name) for name in names]
            if any(isinstance(cell, list | dict) for cell in cells):
                raise UserError(f"{place} has a list or an object where a name or a choice belongs.")
            numbers.append(number)
            yield ["" if cell is None else str(cell)[:MAX_LINE].encode(errors="replace").decode() for cell in cells]

    return Judgments.checked(encode(names, rows()), lambda row: f"{noun} {numbers[row]}")


def _battle(battle: dict[str, Any], place: str) -> list[Any]:
    for key in ("model_a", "model_b", "winner", "judge"):
        if battle.get(key) in (None, ""):
            raise UserError(f"{place} has no {key}. An Arena battle needs model_a, model_b, winner and judge.")
    choice = ARENA_WINNERS.get(str(battle["winner"]).strip().casefold())
    if choice is None:
        raise UserError(f"{place}: winner is “{battle['winner']!s:.60}”, but it must be model_a, model_b or tie.")
    item = place if battle.get("question_id") in (None, "") else battle["question_id"]
    # A judge who could see the models' names was not blind.
    status = "excluded" if str(battle.get("anony")).casefold() in ("false", "0") else "counted"
    lengths = [_words(battle.get(f"conversation_{side}")) for side in "ab"]
    return [battle["judge"], item, battle["model_a"], battle["model_b"], choice, status, *lengths]


def _words(conversation: Any) -> int | None:
    if not isinstance(conversation, list):
        return None
    replies = (turn for turn in conversation if isinstance(turn, dict) and turn.get("role") == "assistant")
    return sum(len(str(turn.get("content") or "").split()) for turn in replies)
