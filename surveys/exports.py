"""A study's judgments, and its annotators, as CSV and JSONL."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from surveys.models import Annotator, Item, Judgment, Response, Study

COLUMNS = [
    *("annotator", "item", "question", "system_a", "system_b", "choice", "status", "source", "simulated", "sample"),
    *("group", "reason", "seconds", "words_a", "words_b", "dialogue_a", "dialogue_b", "position", "created_at"),
]
PANEL_COLUMNS = [
    "annotator",
    "panel_id",
    "panel_session",
    "outcome",
    "code",
    "exclusion",
    "consent_version",
    "created_at",
]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
GROUPS = {None: "", False: "1", True: "2"}


def export(study: Study, format: str) -> Iterator[str]:
    if format == "csv":
        return as_csv(columns(study), judgment_rows(study))
    return (json.dumps(row, ensure_ascii=False) + "\n" for row in judgment_rows(study, texts=True))


def columns(study: Study) -> list[str]:
    return COLUMNS + [f"background_{number + 1}" for number in range(len(study.design.background))]


def judgment_rows(study: Study, *, texts: bool = False) -> Iterator[dict[str, Any]]:
    """One row for each judgment, whatever its status. With `texts`, also what was shown and the raw turns."""
    questions = [question.text for question in study.design.questions]
    background_columns = columns(study)[len(COLUMNS) :]
    items = _items(study, texts)
    annotators = {
        pk: (Annotator.label(number), GROUPS[flipped], background or [""] * len(background_columns))
        for pk, number, flipped, background in study.annotators.values_list("pk", "number", "flipped", "background")
    }
    judgments = (
        Judgment.objects.filter(response__viewing__annotator__study=study)
        # Someone who arrives during the export is not in the table above.
        .filter(response__viewing__annotator__lte=max(annotators, default=0))
        .annotate(status=Response.status("response__viewing"))
        .order_by("response", "question")
        .values_list(
            *(f"response__viewing__{field}" for field in ("annotator", "item", "flipped", "position")),
            *("question", "choice", "reason", "status", "response__seconds", "response__created_at"),
        )
    )
    for annotator, item, flipped, position, question, choice, reason, status, seconds, at in judgments.iterator():
        name, group, background = annotators[annotator]
        label, source, sides = items[item]
        a, b = sides[::-1] if flipped else sides
        values = (
            *(name, label, questions[question], a["system"], b["system"], choice, status, source),
            *(study.simulated, study.sample, group, reason, round(seconds, 2), a["words"], b["words"]),
            *(a["dialogue"], b["dialogue"], position, at.isoformat(timespec="seconds"), *background),
        )
        row = dict(zip(COLUMNS + background_columns, values, strict=True))
        if texts:
            row |= {"shown_a": a["shown"], "shown_b": b["shown"], "raw_a": a["raw"], "raw_b": b["raw"]}
        yield row


def panel_rows(study: Study) -> Iterator[dict[str, Any]]:
    """Who is who, for paying people. The one place where panel ids leave the site."""
    for annotator in study.annotators.iterator():
        yield {
            "annotator": str(annotator),
            "panel_id": annotator.panel_id,
            "panel_session": annotator.panel_session,
            "outcome": annotator.outcome,
            "code": study.code(annotator.outcome) if annotator.outcome else "",
            "exclusion": annotator.exclusion,
            "consent_version": annotator.consent_version,
            "created_at": annotator.created_at.isoformat(timespec="seconds"),
        }


def as_csv(header: list[str], rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    lines = chain([header], ([_cell(row[column]) for column in header] for row in rows))
    while block := list(islice(lines, 500)):
        buffer = io.StringIO()
        csv.writer(buffer).writerows(block)
        yield buffer.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    # The apostrophe makes a spreadsheet read the cell as text.
    return "'" + value if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def _items(study: Study, texts: bool) -> dict[int, tuple[str, str, list[dict[str, Any]]]]:
    fields = ["system_{}", "words_{}", "dialogue_{}__index", *(["dialogue_{}__turns"] if texts else [])]
    wanted = [field.format(side) for field in fields for side in (1, 2)] + (["sides"] if texts else [])
    items = {}
    for item in study.items.values("pk", "kind", "number", "source", *wanted).iterator():
        sides = []
        for side in (1, 2):
            system, index = item[f"system_{side}"], item[f"dialogue_{side}__index"]
            sides.append(
                {
                    "system": system,
                    "words": item[f"words_{side}"],
                    "dialogue": "" if index is None else f"{system}/{index + 1}",
                    "shown": item["sides"][side - 1] if texts else None,
                    "raw": item.get(f"dialogue_{side}__turns"),
                }
            )
        items[item["pk"]] = (Item.label(item["kind"], item["number"]), item["source"], sides)
    return items
