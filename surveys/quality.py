"""Checks with a right answer, exclusion, and withdrawal."""

from collections.abc import Iterable
from statistics import median

from django.contrib.auth.models import User
from django.db import transaction

from evalsite import audit
from evalsite.errors import UserError
from surveys import assignment
from surveys.design import Design, KnownItem
from surveys.materials import wants_highest
from surveys.models import Annotator, Change, Item, Response, Study, Viewing

MAX_REASON_CHARACTERS = 500


def known_item(design: Design, item: Item) -> KnownItem:
    return (design.practice if item.kind == Item.Kind.PRACTICE else design.gold)[item.number - 1]


def right_choices(design: Design, viewing: Viewing) -> dict[int, str]:
    """The right choice for each question that has one, by the question's index."""
    item, side = viewing.item, "b" if viewing.flipped else "a"
    if item.kind == Item.Kind.PAIR:
        return {}
    if item.kind != Item.Kind.ATTENTION:
        known = known_item(design, item)
        return {known.question - 1: str(known.rating) if design.rates else side}
    ends = [question.scale if wants_highest(item.number) else 1 for question in design.questions]
    return {index: str(end) if design.rates else side for index, end in enumerate(ends)}


def is_correct(design: Design, viewing: Viewing, choices: list[str]) -> bool | None:
    if not (right := right_choices(design, viewing)):
        return None
    if design.rates and viewing.item.kind != Item.Kind.ATTENTION:
        return all(abs(int(choices[index]) - int(choice)) <= 1 for index, choice in right.items())
    return all(choices[index] == choice for index, choice in right.items())


def after_wrong_answer(study: Study, annotator: Annotator, kind: str) -> None:
    design = study.design
    if kind == Item.Kind.ATTENTION:
        limit, what = min(design.exclude.failed_attention_checks, design.attention_checks), "attention checks failed"
    elif kind == Item.Kind.GOLD:
        limit, what = min(design.exclude.missed_gold_pairs, len(design.gold)), f"gold {design.noun}s missed"
    else:
        return
    wrong = Response.objects.filter(viewing__annotator=annotator, viewing__item__kind=kind, correct=False).count()
    if limit and wrong == limit and not annotator.exclusion:
        # A missed gold pair may be an honest opinion, so it costs the data but not the pay.
        outcome = Annotator.Outcome.FAILED_CHECKS if kind == Item.Kind.ATTENTION else Annotator.Outcome.COMPLETED
        _exclude(study, annotator, f"Rule: {what}: {wrong}.", outcome)


def apply_speed_rule(study: Study, annotators: Iterable[Annotator]) -> None:
    """For someone who finishes, and for those who never did when the study fills or closes."""
    if not (limit := study.design.exclude.median_seconds_below):
        return
    for annotator in annotators:
        responses = Response.objects.filter(viewing__annotator=annotator, viewing__item__kind=Item.Kind.PAIR)
        times = list(responses.values_list("seconds", flat=True))
        if times and median(times) < limit and not annotator.exclusion:
            _exclude(study, annotator, f"Rule: a median of {median(times):.1f} s each, under {limit:g} s.")


@transaction.atomic
def exclude(annotator: Annotator, reason: str, user: User | None = None) -> None:
    reason = " ".join(reason.replace("\0", "").split())
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise UserError(f"An exclusion needs a reason, of at most {MAX_REASON_CHARACTERS} characters.")
    study = Study.locked(annotator.study_id)
    annotator.refresh_from_db()
    if not annotator.exclusion:
        _exclude(study, annotator, f"By hand: {reason}", user=user)


@transaction.atomic
def reinstate(annotator: Annotator, user: User | None = None) -> None:
    """Undo an exclusion. A response whose slot has been refilled meanwhile stays as surplus."""
    study = Study.locked(annotator.study_id)
    if not Annotator.objects.filter(pk=annotator.pk).exclude(exclusion="").update(exclusion=""):
        return
    rejected = Annotator.objects.filter(pk=annotator.pk, outcome=Annotator.Outcome.FAILED_CHECKS)
    rejected.update(outcome=Annotator.Outcome.COMPLETED)
    counted = [assignment.fill_slot(viewing) for viewing in annotator.viewings.filter(response__filled_slot=True)]
    summary = f"{annotator}: {sum(counted)} of {len(counted)} responses count again."
    audit.log(user, "undid an exclusion", f"{annotator} of {study}")
    study.record(Change.Kind.REINSTATED, summary, user, annotator=annotator.number)


@transaction.atomic
def withdraw(annotator: Annotator) -> None:
    """Erase everything that the annotator answered. Their number stays, so that they cannot start again."""
    study = Study.locked(annotator.study_id)
    annotator.refresh_from_db()
    if annotator.outcome == Annotator.Outcome.WITHDRAWN:
        return
    assignment.free_slots(annotator)
    annotator.viewings.all().delete()
    Annotator.objects.filter(pk=annotator.pk).update(background=None, exclusion="", earlier_outcome=annotator.outcome)
    annotator.finish(Annotator.Outcome.WITHDRAWN)
    audit.log(None, "erased answers on withdrawal", f"{annotator} of {study}")
    study.record(Change.Kind.WITHDREW, f"{annotator}: answers erased.", annotator=annotator.number)


def _exclude(
    study: Study,
    annotator: Annotator,
    reason: str,
    outcome: Annotator.Outcome = Annotator.Outcome.COMPLETED,
    user: User | None = None,
) -> None:
    annotator.exclusion = reason
    annotator.save(update_fields=["exclusion"])
    assignment.free_slots(annotator)
    if not annotator.outcome:
        annotator.finish(outcome)
    audit.log(user, "excluded", f"{annotator} of {study}. {reason}")
    by_rule = reason.startswith("Rule")
    study.record(Change.Kind.EXCLUDED, f"{annotator}. {reason}", user, annotator=annotator.number, by_rule=by_rule)
