"""A study's judgments, and its annotators, as CSV and JSONL."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from django.db.models import F, Value

from surveys.models import Annotator, Item, Judgment, Response, Study

COLUMNS = [
    *("annotator", "item", "question", "system_a", "system_b", "choice", "status", "source", "simulated", "sample"),
    *("group", "reason", "seconds", "words_a", "words_b", "dialogue_a", "dialogue_b", "position", "created_at"),
]
RATING_COLUMNS = [
    *("annotator", "item", "question", "system", "rating", "status", "source", "simulated", "sample"),
    *("scale", "trait", "reverse", "personality", "reason", "seconds", "words", "dialogue", "position", "created_at"),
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
    return (RATING_COLUMNS if study.design.rates else COLUMNS) + _background_columns(study)


def judgment_rows(study: Study, *, texts: bool = False) -> Iterator[dict[str, Any]]:
    """One row for each judgment, whatever its status. With `texts`, also what was shown and the raw turns."""
    questions, background_columns, items = study.design.questions, _background_columns(study), _items(study, texts)
    wanted = columns(study)
    if texts:
        wanted += ["shown", "raw"] if study.design.rates else ["shown_a", "shown_b", "raw_a", "raw_b"]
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
        asked = questions[question]
        row = {
            **items[item][flipped],
            **dict(zip(background_columns, background, strict=True)),
            "annotator": name,
            "group": group,
            "question": asked.text,
            "choice": choice,
            "status": status,
            "simulated": study.simulated,
            "sample": study.sample,
            "reason": reason,
            "seconds": round(seconds, 2),
            "position": position,
            "created_at": at.isoformat(timespec="seconds"),
        }
        if study.design.rates:
            row |= {"rating": int(choice), "scale": asked.scale, "trait": asked.trait, "reverse": asked.reverse}
        yield {column: row[column] for column in wanted}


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


def _background_columns(study: Study) -> list[str]:
    return [f"background_{number + 1}" for number in range(len(study.design.asked_first))]


def _items(study: Study, texts: bool) -> dict[int, list[dict[str, Any]]]:
    """Each item's columns as shown unflipped, and flipped."""
    fields = ["system_{}", "words_{}", "dialogue_{}__index", *(["dialogue_{}__turns"] if texts else [])]
    wanted = [field.format(side) for field in fields for side in (1, 2)] + (["sides"] if texts else [])
    orders = [{"": 1}] if study.design.rates else [{"_a": 1, "_b": 2}, {"_a": 2, "_b": 1}]
    personality = F("dialogue_1__extra__personality") if study.design.rates else Value("")
    items: dict[int, list[dict[str, Any]]] = {}
    for item in study.items.values("pk", "kind", "number", "source", *wanted, personality=personality).iterator():
        label = Item.label(item["kind"], item["number"], study.design.noun)
        items[item["pk"]] = []
        for order in orders:
            row = {"item": label, "source": item["source"], "personality": item["personality"] or ""}
            for suffix, side in order.items():
                system, index = item[f"system_{side}"], item[f"dialogue_{side}__index"]
                row[f"system{suffix}"], row[f"words{suffix}"] = system, item[f"words_{side}"]
                row[f"dialogue{suffix}"] = "" if index is None else f"{system}/{index + 1}"
                if texts:
                    row[f"shown{suffix}"], row[f"raw{suffix}"] = (
                        item["sides"][side - 1],
                        item[f"dialogue_{side}__turns"],
                    )
            items[item["pk"]].append(row)
    return items
