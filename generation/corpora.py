"""Bringing dialogues in as a corpus, and out again."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import ProtectedError, RestrictedError

from evalsite import audit
from evalsite.errors import UserError
from evalsite.names import checked_name
from generation.formats import DialogueRecord, jsonl, writers
from generation.formats.dialogue_tables import TURN_COLUMNS, turn_rows
from generation.models import Corpus, Dialogue, Job

EXPORT_FORMATS = ("jsonl", "csv", "xlsx", "parquet")
MAX_CREDITS = 5


def create_corpus(name: str, **fields: object) -> Corpus:
    name = checked_name(name, "corpus")
    try:
        with transaction.atomic():
            return Corpus.objects.create(name=name, **fields)
    except IntegrityError:
        raise UserError(f"There is already a corpus named {name!r}. Choose another name.") from None


def checksum(records: Sequence[DialogueRecord]) -> str:
    digest = hashlib.sha256()
    for record in records:
        digest.update(json.dumps([record.personas, record.turns]).encode())
    return digest.hexdigest()


def _credit_in(records: Sequence[DialogueRecord]) -> str:
    """An export names its credit in each dialogue. A file with many different ones keeps them only there."""
    credits = dict.fromkeys(credit for record in records if isinstance(credit := record.extra.get("credit"), str))
    return "; ".join(filter(None, credits)) if len(credits) <= MAX_CREDITS else ""


@transaction.atomic
def import_records(
    name: str, records: Sequence[DialogueRecord], *, credit: str = "", owner: User | None = None
) -> Corpus:
    corpus = create_corpus(
        name,
        origin=Corpus.Origin.PEOPLE if records[0].from_personachat else Corpus.Origin.UPLOAD,
        sample=any(record.extra.get("sample") is True for record in records),
        credit=credit or _credit_in(records),
        checksum=checksum(records),
        owner=owner,
    )
    Dialogue.objects.bulk_create(
        (
            Dialogue.new(record.personas, record.turns, extra=record.extra, corpus=corpus, index=index)
            for index, record in enumerate(records)
        ),
        batch_size=1000,
    )
    return corpus


def export(corpus: Corpus, format: str = "jsonl") -> Iterator[bytes]:
    """Dialogue JSONL, or a table with a turn in each row."""
    rows = turn_rows(_marked_records(corpus))
    match format:
        case "jsonl":
            return writers.as_jsonl(map(jsonl.fields_of, _marked_records(corpus)))
        case "csv":
            return writers.as_csv([column.name for column in TURN_COLUMNS], rows)
        case "xlsx":
            return writers.as_xlsx(TURN_COLUMNS, rows, "dialogues")
        case "parquet":
            return writers.as_parquet(TURN_COLUMNS, rows)
    raise UserError(f"A corpus has no format {format[:40]!r}. Choose from {', '.join(EXPORT_FORMATS)}.")


def _marked_records(corpus: Corpus) -> Iterator[DialogueRecord]:
    marks: dict[str, object] = {"sample": True} if corpus.sample else {}
    credit = {"credit": corpus.credit} if corpus.credit else {}
    for personas, turns, extra in corpus.dialogues.values_list("personas", "turns", "extra").iterator():
        yield DialogueRecord(personas, turns, credit | extra | marks)


def delete_corpus(corpus: Corpus, user: User | None = None) -> None:
    try:
        with transaction.atomic():
            Job.objects.filter(source=corpus, kind__in=[Job.Kind.PREVIEW, Job.Kind.MEASURE]).delete()
            audit.log(user, "deleted a corpus", corpus)
            corpus.delete()
    except (ProtectedError, RestrictedError):
        raise UserError(
            f"{corpus.name!r} cannot be deleted while a study, a job or another corpus rests on it."
        ) from None
