"""Reads examples of a style from a text file, as passages about the size of a turn."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from evalsite.errors import UserError

MAX_BYTES = 100_000_000
MAX_LINES = 2_000_000
PASSAGE_CHARACTERS = 240
TEXT_KEYS = ("text", "body", "sentence", "line", "example", "joke")
SENTIMENT_LABELS = {"negative": "12", "positive": "45"}

_SST_LINE = re.compile(r"__label__([1-5])\s+(.*)")
_SPEAKER = re.compile(r"[A-Z][\w' ]{0,40}:")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1b\ud800-\udfff]")
_SENTENCE_GAP = re.compile(r"(?<=[.!?;]) ")
_PIECE = re.compile(rf"\S.{{0,{PASSAGE_CHARACTERS - 1}}}(?= |$)|\S{{{PASSAGE_CHARACTERS}}}")
_TREEBANK = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"`` ?| ?''", '"'),
        (r"` ", "'"),
        (r"-LRB- ?", "("),
        (r" ?-RRB-", ")"),
        (r" (?=[.,!?;:%]+(?:[ \")]|$)|n't\b|'(?:s|m|d|ll|re|ve)\b)", ""),
    ]
]


def detokenize(text: str) -> str:
    """Undoes the spacing of tokenized corpora, which a model would otherwise learn as part of the style."""
    text = " ".join(text.split())
    for pattern, replacement in _TREEBANK:
        text = pattern.sub(replacement, text)
    return text


def read_style_text(path: Path, sentiment: str | None = None) -> list[str]:
    try:
        with path.open("rb") as file:
            return parse_style_text(file, path.name, sentiment)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def parse_style_text(file: IO[bytes], name: str, sentiment: str | None = None) -> list[str]:
    """The distinct passages of a file, in order. `sentiment` picks one side of a file with SST labels."""
    suffixes = {suffix.lower() for suffix in Path(name).suffixes}
    text = _read(file, name, packed=".gz" in suffixes)
    if max(map(text.count, "\n\r")) > MAX_LINES:
        raise UserError(f"{name} has more than {MAX_LINES:,} lines. Use a part of it.")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        raise UserError(f"{name} is empty. Write one example of the style on each line.")
    if any(_SST_LINE.match(line) for line in lines[:5]):
        examples = _labelled(lines, sentiment, name)
    elif sentiment:
        raise UserError(f"{name} has no __label__1 to __label__5 marks, so its {sentiment} lines are unknown.")
    elif {".json", ".jsonl"} & suffixes or re.match(r'\s*(\[\s*["{\]]|\{\s*")', text):
        examples = _json_examples(text, name)
    elif {".csv", ".tsv"} & suffixes:
        examples = _table_examples(text, name)
    else:
        examples = _plain_examples(text, lines)
    cleaned = (detokenize(_UNPRINTABLE.sub("", example)) for example in examples)
    passages = dict.fromkeys(passage for example in cleaned for passage in _passages(example))
    if not passages:
        raise UserError(f"{name} holds no {sentiment + ' ' if sentiment else ''}text.")
    return list(passages)


def _read(file: IO[bytes], name: str, packed: bool) -> str:
    try:
        content = (gzip.GzipFile(fileobj=file, mode="rb") if packed else file).read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{name} holds more than {MAX_BYTES // 1_000_000} MB of text. Use a part of it.")
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {name}: {error}.") from error
    if "\0" in text:
        raise UserError(f"{name} is not UTF-8 text (it has NUL bytes). Save it as UTF-8.")
    return text


def _labelled(lines: list[str], sentiment: str | None, name: str) -> list[str]:
    if sentiment not in SENTIMENT_LABELS:
        raise UserError(f"{name} mixes positive and negative sentences. Choose one sentiment.")
    matches = filter(None, map(_SST_LINE.match, lines))
    return [match[2] for match in matches if match[1] in SENTIMENT_LABELS[sentiment]]


def _json_examples(text: str, name: str) -> list[str]:
    if text.lstrip().startswith("["):
        records = _parse_json(text, name, 0)
    else:
        records = [_parse_json(line, name, index) for index, line in enumerate(text.split("\n")) if line.strip()]
    examples = []
    for number, record in enumerate(records, 1):
        if isinstance(record, dict):
            fields = {key.lower(): value for key, value in record.items()}
            record = next((fields[key] for key in TEXT_KEYS if key in fields), None)
        if not isinstance(record, str):
            raise UserError(f"{name}, record {number}: expected text, or text under one of {', '.join(TEXT_KEYS)}.")
        examples.append(record)
    return examples


def _parse_json(text: str, name: str, lines_before: int) -> list[object]:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{name}, line {lines_before + error.lineno}: {error.msg}. Expected a JSON list, or one record a line."
        ) from error
    except (RecursionError, ValueError) as error:
        raise UserError(f"{name}, line {lines_before + 1}: the JSON is nested too deeply or too large.") from error


def _table_examples(text: str, name: str) -> list[str]:
    """The text column under the first row that names one. The delimiter that splits that row most wins."""
    candidates = []
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            for _, row in zip(range(20), rows, strict=False):
                header = [cell.strip().lower() for cell in row]
                if column := next((key for key in TEXT_KEYS if key in header), None):
                    candidates.append((len(header), header.index(column), list(rows)))
                    break
        except csv.Error as error:
            raise UserError(f"{name}, line {rows.line_num}: {error}.") from error
    if not candidates:
        raise UserError(f'{name} has no column headed "text". Add that header, or save one example a line as .txt.')
    width, index, body = max(candidates, key=lambda candidate: candidate[0])
    if width == 1:  # Unquoted commas in a single column belong to the text.
        return [", ".join(filter(None, row)) for row in body]
    return [row[index] for row in body if len(row) > index]


def _plain_examples(text: str, lines: list[str]) -> list[str]:
    """One example a line, except in a play or hard-wrapped prose, where a line break means nothing."""
    if sum(bool(_SPEAKER.fullmatch(line)) for line in lines) >= max(2, len(lines) / 20):
        return " ".join("\n" if _SPEAKER.fullmatch(line) else line for line in lines).split("\n")
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    wrapped = sum(len(line) > width - 12 and line[-1] not in '.!?"”' for line in lines)
    if len(lines) >= 20 and 55 <= width <= 100 and wrapped > len(lines) / 2:
        return "\n".join(line.strip() for line in text.splitlines()).split("\n\n")
    return lines


def _passages(example: str) -> Iterator[str]:
    """Cuts a long example between sentences."""
    passage = ""
    for sentence in _SENTENCE_GAP.split(example):
        for piece in _PIECE.findall(sentence):
            if passage and len(passage) + len(piece) >= PASSAGE_CHARACTERS:
                yield passage
                passage = ""
            passage = f"{passage} {piece}".lstrip()
    if any(character.isalnum() for character in passage):
        yield passage
