"""The planner's page: what a study needs, and how a draft compares."""

from statistics import median
from typing import Any

import numpy as np
from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evalsite.accounts import reach, visible
from evalsite.errors import UserError
from evalsite.responses import showing_errors
from surveys import studies
from surveys.analysis.planner import MAX_PAIRS, MIN_CLUSTERS, Design, Needs, design, designs, from_pilot, power
from surveys.analysis.wording import percent
from surveys.models import Item, Response, Study
from surveys.results.figures import power_curve
from surveys.results.forms import PlannerForm
from surveys.results.loading import judgments_of
from surveys.results.page import drawn
from surveys.results.tables import Table

SHOWN_DESIGNS = 6


def planner(request: HttpRequest) -> HttpResponse:
    chosen = request.GET.get("study", "")
    if chosen and not (chosen.isascii() and chosen.isdigit() and len(chosen) < 19):
        raise Http404
    study = reach(Study, request, pk=chosen) if chosen else None
    if study and study.design.rates:
        messages.info(request, "The planner is for studies that compare pairs, not for rating studies.")
        return redirect(study)
    defaults = (_needs_of(study) if study else Needs()).model_dump()
    form = PlannerForm(defaults | request.GET.dict())
    pilots: Any = form.fields["pilot"]
    pilots.queryset = pilots.queryset & visible(Study, request)
    context: dict[str, Any] = {"form": form, "study": study}
    if needs := form.needs():
        with showing_errors(form):
            if pilot := form.cleaned_data["pilot"]:
                needs = context["piloted"] = _with_pilot(needs, pilot)
            if study:
                context |= _as_designed(study, needs)
            context["rate"] = percent(0.5 + needs.smallest_effect)
            try:
                best, *others = designs(needs)
            except UserError:
                best, *others = designs(needs.model_copy(update={"max_pairs": MAX_PAIRS}))
                context["too_few"] = needs.max_pairs
            if study and request.method == "POST":
                _apply(study, needs, best)
                messages.success(request, "The draft now has the recommended design.")
                return redirect(study)
            context |= {"best": best, "power": percent(best.power), "curve": _curve(needs, best)}
            context["table"] = _table([best, *others][:SHOWN_DESIGNS])
    return render(request, "results/planner.html", context)


def _pairs_available(study: Study) -> int:
    """For each comparison. Before launch this is an estimate: the size of the smallest corpus."""
    if study.launched_at:
        return study.items.filter(kind=Item.Kind.PAIR).count() // len(study.design.comparisons)
    sizes = study.systems.annotate(size=Count("corpus__dialogues")).values_list("size", flat=True)
    return max(min(sizes), 1)


def _as_designed(study: Study, needs: Needs) -> dict[str, Any]:
    pairs = min(_pairs_available(study), study.design.max_pairs or MAX_PAIRS)
    sizes = (pairs, study.design.judgments_per_pair, min(study.design.pairs_per_annotator, pairs))
    current, effects = design(needs, *sizes), np.arange(1, 50) / 100
    findable = effects[power(needs, *sizes, effects) >= needs.power]
    return {
        "current": current,
        "current_power": percent(current.power),
        "findable": percent(0.5 + findable[0]) if len(findable) else "",
    }


def _needs_of(study: Study) -> Needs:
    needs = Needs.of(study.design.plan, len(study.design.comparisons), len(study.design.questions))
    return needs.model_copy(update={"max_pairs": int(np.clip(_pairs_available(study), MIN_CLUSTERS, MAX_PAIRS))})


def _with_pilot(needs: Needs, pilot: Study) -> Needs:
    found = from_pilot(judgments_of(pilot))
    counted = Response.objects.filter(viewing__slot__study=pilot, viewing__slot__done=True)
    if not pilot.simulated:
        found["seconds_per_pair"] = round(median(counted.values_list("seconds", flat=True)), 1)
    return needs.model_copy(update=found)


def _apply(study: Study, needs: Needs, best: Design) -> None:
    if best.pairs > (available := _pairs_available(study)):
        raise UserError(f"That design needs {best.pairs:,} pairs, but the smallest corpus has {available:,} dialogues.")
    plan = study.design.plan.model_dump() | needs.model_dump(include={"smallest_effect", "alpha", "looks"})
    sizes = {"judgments_per_pair": best.judgments_per_pair, "pairs_per_annotator": best.pairs_per_annotator}
    studies.edit(study, study.design.changed(max_pairs=best.pairs, plan=plan, **sizes))


def _curve(needs: Needs, best: Design) -> str:
    effects = np.linspace(0, min(2 * needs.smallest_effect, 0.5), 41)
    powers = power(needs, best.pairs, best.judgments_per_pair, best.pairs_per_annotator, effects.clip(max=0.499))
    return drawn(power_curve((0.5 + effects).tolist(), powers.tolist(), (0.5 + needs.smallest_effect, best.power)))


def _table(found: list[Design]) -> Table:
    header = ["Per pair", "Pairs", "Annotators", "Pairs each", "Judgments", "Hours", "Cost", "Power"]
    rows = [
        [
            *(f"{n:,}" for n in (d.judgments_per_pair, d.pairs, d.annotators, d.pairs_per_annotator, d.judgments)),
            *(f"{d.hours:,.1f}", f"{d.cost:,.0f}", percent(d.power)),
        ]
        for d in found
    ]
    note = "The cheapest with enough power for each number of judgments per pair. Pairs are for each comparison. "
    note += "Annotators are those who finish: allow more for dropouts and exclusions."
    return Table("Designs, cheapest first", header, rows, note)
