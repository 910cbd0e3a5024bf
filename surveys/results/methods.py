"""Drafts for a paper, filled from the record. What the record does not hold is left out or blank, never guessed."""

from collections.abc import Sequence
from importlib.metadata import version

from surveys.analysis.analyze import AnyAnalysis
from surveys.analysis.ratings import RatedQuestion, RatingAnalysis
from surveys.analysis.record import Record
from surveys.analysis.results import Question
from surveys.analysis.wording import confidence, counted
from surveys.results.markup import markdown_text
from surveys.results.tables import number

ALL = slice(None)


def _join(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def _annotators(analysis: AnyAnalysis, status: str) -> int:
    return sum(flow.annotators for flow in analysis.flow if flow.status == status)


def _aggregation(analysis: AnyAnalysis) -> str:
    if isinstance(analysis, RatingAnalysis):
        return "We report each system's mean rating." + (
            " A text's personality counted as recognised if more than half of its annotators rated the matching "
            "statement above its opposite, as in Oraby et al. (2018)." * bool(analysis.personalities)
        )
    ties = "left out" if analysis.plan.ties == "drop" else "counted as half a win for each side"
    return f"A system's preference rate is the share of judgments in which it was chosen, with ties {ties}."


def _inference(analysis: AnyAnalysis, only: slice = ALL) -> str:
    if isinstance(analysis, RatingAnalysis):
        family = sum(gap.p_value is not None for rated in analysis.questions for gap in rated.differences)
        return (
            f"The {confidence(analysis.plan.alpha)} intervals use a variance clustered by annotator and by source, "
            "with small-sample corrections."
        ) + bool(family) * (
            " Differences between systems were tested likewise, two-sided, and Holm's method held the error rate over "
            f"{counted(family, 'comparison')} at {analysis.plan.alpha:g}."
        )
    questions = analysis.questions[only]
    comparisons = [found for question in questions for found in question.comparisons]
    methods = {found.method for found in comparisons}
    family = sum(found.p_value is not None for question in analysis.questions for found in question.comparisons)
    plan, level = analysis.plan, confidence(analysis.level)
    return _join(
        f"Rates were tested against one half, two-sided, with {level} Wilson intervals at an effective sample size "
        "taken from a variance clustered by annotator and by source dialogue, with small-sample corrections and "
        "Satterthwaite degrees of freedom." * ("clustered" in methods),
        f"Where each judgment came from another annotator and pair, or one of the two was held fixed, we used the "
        f"exact binomial test and {level} Clopper-Pearson intervals." * ("exact" in methods),
        f"Holm's method held the error rate over all {family} comparisons at {plan.alpha:g}." * (family > 1),
        f"The significance level was {plan.alpha:g}." * (family == 1),
        f"The plan had {plan.looks} equally spaced looks, each tested at the alpha that an O'Brien-Fleming-type "
        "function had spent since the last." * (len(analysis.looks) > 1),
        f"Equivalence was tested by two one-sided tests with a margin of {100 * plan.equivalence_margin:g} points."
        * any(found.verdict == "equivalent" for found in comparisons),
        "Order effects were tested with the same clustering, and Fisher's exact test is given for reference."
        * any(question.side_bias for question in questions),
        "Systems were ranked by a Bradley-Terry model, with clustered intervals."
        * any(len(question.systems) > 2 for question in questions),
    )


def _agreement(question: Question | RatedQuestion) -> str:
    if isinstance(question, RatedQuestion):
        alpha = f"For “{question.question}”, Krippendorff's alpha for interval data was {number(question.alpha)}."
        return alpha * (question.alpha is not None)
    found = question.agreement.get("within_comparisons") or question.agreement.get("system")
    if not found or found.alpha is None:
        return ""
    within = ", with chance reckoned within each comparison," * ("within_comparisons" in question.agreement)
    return (
        f"For “{question.question}”, Krippendorff's alpha on the system chosen{within} was {number(found.alpha)} "
        f"(Fleiss' kappa {number(found.kappa)}, raw agreement {found.raw:.0%})."
    )


def paragraph(analysis: AnyAnalysis, record: Record) -> str:
    facts, questions = record.facts, analysis.questions
    people = counted(_annotators(analysis, "counted"), "simulated annotator" if analysis.simulated else "annotator")
    judgments = counted(sum(question.judgments for question in questions), "judgment")
    pairs = counted(
        max((question.items for question in questions), default=0),
        "text" if isinstance(analysis, RatingAnalysis) else "pair",
    )
    excluded = _annotators(analysis, "excluded")
    return _join(
        *analysis.warnings,
        facts.get("systems"),
        f"We analysed {judgments} of {pairs} by {people}.",
        f"The question{'s were' if len(questions) > 1 else ' was'} {'; '.join(f'“{q.question}”' for q in questions)}."
        * bool(record.questions),
        *(facts.get(topic) for topic in ("interface", "assignment", "recruitment", "training", "quality")),
        f"Judgments by {counted(excluded, 'annotator')} were excluded." * bool(excluded),
        "The size, the main question and the rules for analysis and exclusion were fixed before launch."
        * bool(record.planned_judgments),
        _aggregation(analysis),
        _inference(analysis),
        analysis.stage * (not analysis.interim),
        *map(_agreement, questions),
        *(f"Changed after launch: {change}" for change in analysis.changes),
        f"The analysis used Evalsite {version('evalsite')}.",
    )


def datasheet(analysis: AnyAnalysis, record: Record) -> str:
    """Markdown, numbered as in the Human Evaluation Datasheet of Shimorina and Belz (2022)."""
    facts, own, rated = record.facts, bool(record.planned_judgments), isinstance(analysis, RatingAnalysis)
    sections: dict[str, dict[str, str | None]] = {
        "1 Paper and resources": {"1.1 Paper": "", "1.2 Resources": "", "1.3 Contact": ""},
        "2 Systems": {
            "2.1 Type of input": "",
            "2.2 Type of output": facts.get("output"),
            "2.3 Task": facts.get("systems"),
            "2.4 Input languages": "",
            "2.5 Output languages": "",
        },
        "3 Outputs, evaluators and design": {
            "3.1.1 Outputs for each system": facts.get("outputs"),
            "3.1.2 How outputs were selected": facts.get("selection"),
            "3.1.3 Statistical power": facts.get("power"),
            "3.2.1 Number of evaluators": f"{_annotators(analysis, 'counted'):,}" + " (simulated)" * analysis.simulated,
            "3.2.2 Kind of evaluators": "",
            "3.2.3 Recruitment": facts.get("recruitment"),
            "3.2.4 Training and practice": _join(facts.get("training"), facts.get("instructions")),
            "3.2.5 Other characteristics": facts.get("characteristics"),
            "3.3.1 Preregistration": "",
            "3.3.2 How responses were collected": "Evalsite, a web questionnaire." * own,
            "3.3.3 Quality assurance": facts.get("quality"),
            "3.3.4 What evaluators saw": _join(facts.get("interface"), facts.get("assignment")),
            "3.3.5 Limits on time": facts.get("timing"),
            "3.3.6 Questions and feedback": "",
            "3.3.7 Conditions": "",
            "3.3.8 Range of conditions": "",
        },
    }
    asked: Sequence[Question | RatedQuestion] = analysis.questions
    for position, question in enumerate(asked, 1):
        sections[f"4 Quality criterion {position}"] = {
            "4.1.1 Type of quality": "",
            "4.1.2 Aspect of the output": "",
            "4.1.3 Frame of reference": "",
            "4.2.1 Objective or subjective": "Subjective." * own,
            "4.2.2 Absolute or relative": "Absolute." if rated else "Relative.",
            "4.2.3 Intrinsic or extrinsic": "Intrinsic." * own,
            "4.3.1 Name shown to evaluators": "",
            "4.3.2 Definition shown to evaluators": facts.get(f"definition {position}"),
            "4.3.3 Size of the scale": facts.get(f"size {position}"),
            "4.3.4 Possible values": facts.get(f"options {position}"),
            "4.3.5 How the scale was shown": "Multiple-choice options." * own,
            "4.3.6 Task, if there was no scale": "N/A" * own,
            "4.3.7 Exact wording": question.question * own,
            "4.3.8 Form of elicitation": "" if rated else "Relative quality estimation.",
            "4.3.9 Aggregation": _aggregation(analysis),
            "4.3.10 Effect size and significance": _inference(analysis, slice(position - 1, position)),
            "4.3.11 Agreement": _agreement(question),
        }
    sections["5 Ethics"] = dict.fromkeys(
        ("5.1 Ethics approval", "5.2 Personal data", "5.3 Special category data", "5.4 Impact assessments"), ""
    )
    lines = [
        f"# Human Evaluation Datasheet (draft): {markdown_text(analysis.name)}",
        "Numbered as in Shimorina and Belz (2022), https://aclanthology.org/2022.humeval-1.6. "
        "Blank answers are not in the study's record: fill them in.",
        *map(markdown_text, analysis.warnings),
    ]
    for title, answers in sections.items():
        lines.append(f"## {title}")
        lines += [f"**{topic}:** {markdown_text(answer or '')}".rstrip() for topic, answer in answers.items()]
    return "\n\n".join(lines) + "\n"
