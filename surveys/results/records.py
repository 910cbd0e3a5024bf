"""What a study's own record says about how it was planned and run."""

from collections import Counter

from django.db.models import Count

from generation.models import Corpus, Job
from surveys.analysis.looks import planned_looks
from surveys.analysis.plan import Plan
from surveys.analysis.planner import Needs, power
from surveys.analysis.record import Record
from surveys.analysis.wording import counted
from surveys.design import Design
from surveys.models import Annotator, Change, Item, Response, Study

RECRUITMENT = {
    "open": "Annotators joined through an open link.",
    "invitation": "Annotators joined through personal invitation links.",
    "prolific": "Annotators were recruited on Prolific.",
    "panel": "Annotators were recruited through a panel.",
}
SELECTION = {
    "source": "Dialogues were paired by their source, so that both had the same personas and opening turn.",
    "given": "The pairs were given in a file.",
    "position": "Dialogues were paired by their position in each corpus.",
    "random": "Dialogues were paired at random.",
}


def record_of(study: Study, described: bool = False) -> Record:
    """With `described`, also the sentences that only a publication needs."""
    history = list(study.changes.all())
    planned = next(change.details["slots"] for change in history if change.kind == Change.Kind.LAUNCHED)
    reopened = any(change.kind == Change.Kind.REOPENED for change in history)
    closes = [change for change in history if change.kind == Change.Kind.CLOSED]
    late = _after_a_look(study, history, planned)
    listed = [change for change in history if change in late or _departs_from_plan(change)]
    return Record(
        name=study.name,
        notes=study.design.notes,
        plan=study.design.plan,
        questions=tuple(question.text for question in study.design.questions),
        planned_judgments=planned,
        extended=study.slot_count > planned,
        reopened=reopened,
        revised=any(map(_departs_from_plan, late)),
        completed=bool(closes) and closes[-1].details["filled"] >= planned,
        collecting=study.status != Study.Status.CLOSED and not study.full,
        simulated=study.simulated,
        sample=study.sample,
        changes=tuple(f"{change.created_at:%Y-%m-%d}: {change}" for change in listed),
        flow=_flow(study),
        facts=_facts(study, planned) if described else {},
    )


def _departs_from_plan(change: Change) -> bool:
    if change.kind == Change.Kind.EXCLUDED:
        return not change.details["by_rule"]
    if change.kind == Change.Kind.CLOSED:
        return change.details["filled"] < change.details["slots"]
    return change.kind in (Change.Kind.EXTENDED, Change.Kind.REOPENED, Change.Kind.REINSTATED, Change.Kind.WITHDREW)


def _after_a_look(study: Study, history: list[Change], planned: int) -> set[Change]:
    """The changes to who counts that came once there were verdicts, which they may have altered."""
    plan = Plan() if study.design.rates else study.design.plan
    first_look = planned_looks(Record(plan=plan, planned_judgments=planned))[0].judgments
    excluded = [change.details["annotator"] for change in history if change.kind == Change.Kind.EXCLUDED]
    theirs = Response.objects.filter(
        viewing__annotator__study=study, viewing__annotator__number__in=excluded, filled_slot=True
    )
    freed = dict(theirs.values_list("viewing__annotator__number").annotate(Count("pk")))
    looked, late = False, set()
    for change in history:
        filled = change.details["filled"]
        if change.kind == Change.Kind.EXCLUDED:
            # A rule can act on the very answer that would have filled the study, before any verdict is given.
            filled += freed.get(change.details["annotator"], 0) - change.details["by_rule"]
        looked = looked or change.kind == Change.Kind.CLOSED or filled >= first_look
        if looked and change.kind in (Change.Kind.EXCLUDED, Change.Kind.REINSTATED, Change.Kind.WITHDREW):
            late.add(change)
    return late


def _flow(study: Study) -> tuple[tuple[str, int], ...]:
    people = study.annotators.order_by()
    outcomes = dict(people.values_list("outcome").annotate(Count("pk")))
    ways = [("", "Under way, or left part-way"), *Annotator.Outcome.choices]
    return (
        ("Arrived", sum(outcomes.values())),
        *((label, outcomes[outcome]) for outcome, label in ways if outcome in outcomes),
        ("Excluded, of all these", people.exclude(exclusion="").count()),
    )


def _system(corpus: Corpus) -> str:
    job = Job.objects.filter(corpus=corpus).first()
    if job is None:
        about = "a model-written sample" if corpus.sample else corpus.credit.rstrip(".") or "imported dialogues"
        return f"{corpus.name} ({about})"
    settings = {"model": job.model, "style": job.style, "strength": f"{job.strength:g}", "seed": str(job.seed)}
    return f"{corpus.name} (generated with {', '.join(f'{key} {value}' for key, value in settings.items() if value)})"


def _quality(design: Design) -> str:
    rules, found = design.exclude, []
    for count, limit, noun in [
        (design.attention_checks, rules.failed_attention_checks, "attention check"),
        (len(design.gold), rules.missed_gold_pairs, f"gold {design.noun}"),
    ]:
        if count:
            rule = f", and getting {min(limit, count)} wrong excluded an annotator" * bool(limit)
            found.append(f"Annotators met {counted(count, noun)}{rule}.")
    if rules.median_seconds_below:
        found.append(
            f"A median time under {rules.median_seconds_below:g} seconds a {design.noun} excluded an annotator."
        )
    return " ".join(found) or f"There were no attention checks or gold {design.noun}s."


def _characteristics(study: Study) -> str:
    answers = [given for given in study.annotators.filter(exclusion="").values_list("background", flat=True) if given]
    return " ".join(
        f"{question.text} {', '.join(f'{option}: {count}' for option, count in Counter(column).most_common())}."
        for question, column in zip(study.design.background, zip(*answers, strict=True), strict=False)
        if question.options
    )


def _power(study: Study, pairs: int, planned: int) -> str:
    design, plan = study.design, study.design.plan
    needs = Needs.of(plan, len(design.comparisons), len(design.questions))
    chance = float(power(needs, pairs / needs.comparisons, planned / pairs, study.pairs_each))
    return (
        f"About {chance:.0%} at the planned size for a true preference rate of {0.5 + plan.smallest_effect:.0%}, by "
        f"Evalsite's planner, assuming no ties and correlations of {needs.annotator_correlation:g} within annotators "
        f"and {needs.pair_correlation:g} within pairs."
    )


def _pair_facts(study: Study, dialogues: bool, planned: int, pairs: int) -> dict[str, str]:
    design = study.design
    order = "Order varied within each annotator." if design.order == "varied" else "Each annotator kept one order."
    balance = "Each pair's annotators were balanced over its two orders."
    if design.judgments_per_pair % 2:
        balance = "The two orders were balanced over pairs, and within a pair as far as an odd number allows."
    return {
        "selection": SELECTION[design.pairing],
        "interface": f"Annotators saw two {'dialogues, cut to the same number of turns,' if dialogues else 'texts'} "
        "side by side, without their sources.",
        "assignment": f"{balance} {order}",
        "power": _power(study, pairs, planned),
    }


def _facts(study: Study, planned: int) -> dict[str, str]:
    design, noun = study.design, study.design.noun
    items = study.items.filter(kind=Item.Kind.PAIR)
    corpora = Corpus.objects.filter(pk__in=study.systems.values("corpus"))
    shown = {side for row in items.values_list("system_1", "key_1", "system_2", "key_2") for side in (row[:2], row[2:])}
    outputs = Counter(system for system, _ in shown)
    dialogues = len(items.earliest("number").sides[0]["turns"]) > 1
    against = f", each against {design.reference}" if design.reference else ", all against all"
    against *= len(corpora) > 2 and not design.rates
    facts = {
        "systems": f"We evaluated {'; '.join(map(_system, corpora))}{against}.",
        "output": "Text: dialogue." * dialogues,
        "outputs": "; ".join(f"{name}: {outputs[name]:,}" for name in design.corpora),
        "selection": "",
        "interface": "Annotators rated one text at a time, without its source.",
        "assignment": "",
        "recruitment": "" if study.simulated else RECRUITMENT[design.recruiting.entry],
        "training": f"They began with {counted(len(design.practice), f'practice {noun}')}, with feedback."
        * bool(design.practice),
        "instructions": f"The instructions were: “{design.instructions}”",
        "quality": _quality(design),
        "characteristics": _characteristics(study),
        "timing": "There was no time limit, and annotators could leave and resume."
        + f" Each {noun} had a minimum reading time of {design.min_seconds:g} seconds." * bool(design.min_seconds),
    }
    if not design.rates:
        facts |= _pair_facts(study, dialogues, planned, items.count())
    if design.max_pairs:
        facts["selection"] += f" At most {design.max_pairs} {noun}s of each kind were drawn at random."
    if design.normalise:
        facts["interface"] += " All texts had the same letter case and spacing around punctuation."
    if design.speaker:
        who = "one speaker of each dialogue" if design.pairing == "given" else f"speaker {design.speaker}"
        facts["interface"] += f" Only {who}, who was highlighted, was judged."
    facts["assignment"] = (
        f"The design gave each {noun} {counted(design.judgments_per_pair, 'annotator')}, and each annotator at most "
        f"{counted(study.pairs_each, noun)}, with no text twice. {facts['assignment']}"
    ).strip()
    for position, question in enumerate(design.questions, 1):
        ends = "; ".join(filter(None, [question.low, question.high]))
        scale = f"1 to {question.scale}" + f" ({ends})" * bool(ends)
        facts[f"definition {position}"] = question.definition or "N/A"
        facts[f"size {position}"] = str(len(design.choices(question)))
        facts[f"options {position}"] = scale if design.rates else "The first, the second" + ", a tie" * question.tie
    return facts
