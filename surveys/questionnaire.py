"""An annotator's way through a study, one transaction a step."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from evalsite.errors import UserError
from surveys import assignment, quality
from surveys.design import Design
from surveys.models import Annotator, Item, Judgment, Response, Study, Viewing


@dataclass(frozen=True)
class Answer:
    choice: str
    reason: str = ""


@transaction.atomic
def next_viewing(annotator: Annotator) -> Viewing | None:
    """What to show now. With None, the annotator has either an outcome or a wait."""
    study = Study.locked(annotator.study_id)
    annotator.refresh_from_db()
    annotator.study = study
    if annotator.outcome:
        return None
    viewing = assignment.current_viewing(study, annotator)
    if annotator.outcome:
        quality.after_finishing(study, annotator)
    return viewing


def seconds_to_wait(design: Design, viewing: Viewing) -> float:
    return max(0.0, design.min_seconds - (timezone.now() - viewing.shown_at).total_seconds())


@transaction.atomic
def submit(viewing: Viewing, answers: list[Answer]) -> None:
    """Store the first submission for a viewing. A repeat of it changes nothing."""
    study = Study.locked(viewing.annotator.study_id)
    annotator = Annotator.objects.get(pk=viewing.annotator_id)
    if annotator.outcome == Annotator.Outcome.WITHDRAWN or Response.objects.filter(pk=viewing.pk).exists():
        return
    if seconds_to_wait(study.design, viewing):
        raise UserError(f"Please take at least {study.design.min_seconds:g} seconds to read, then send again.")
    counts = viewing.item.kind == Item.Kind.PAIR and study.status != Study.Status.CLOSED and not annotator.exclusion
    response = Response.objects.create(
        viewing=viewing,
        seconds=(timezone.now() - viewing.shown_at).total_seconds(),
        filled_slot=counts and assignment.fill_slot(viewing),
        correct=quality.is_correct(study.design, viewing, [answer.choice for answer in answers]),
    )
    Judgment.objects.bulk_create(
        Judgment(response=response, question=index, choice=answer.choice, reason=answer.reason)
        for index, answer in enumerate(answers)
    )
    if response.correct is False:
        quality.after_wrong_answer(study, annotator, viewing.item.kind)


def needs_background(study: Study, annotator: Annotator) -> bool:
    asked = study.design.asked_first and study.status != Study.Status.CLOSED
    return bool(asked and annotator.background is None and not annotator.outcome)


@transaction.atomic
def submit_background(annotator: Annotator, answers: list[str]) -> None:
    study = Study.locked(annotator.study_id)
    annotator.refresh_from_db()
    if not needs_background(study, annotator):
        return
    annotator.background = answers
    annotator.save(update_fields=["background"])
    asked = zip(study.design.asked_first, answers, strict=True)
    if any(question.accept and answer not in question.accept for question, answer in asked):
        annotator.finish(Annotator.Outcome.SCREENED_OUT)
