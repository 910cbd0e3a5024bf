"""The annotator's pages: one address, which shows whatever comes next for the holder of its cookie."""

import re
from dataclasses import astuple
from functools import lru_cache
from threading import Lock
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from evalsite import sql
from evalsite.errors import UserError
from evalsite.throttle import client_address
from surveys import entry, quality, questionnaire
from surveys.forms.answers import AnswerForm, BackgroundForm
from surveys.models import Annotator, Item, Response, Study, Viewing
from surveys.models.studies import new_token
from surveys.views import screens

COOKIE = "annotator"
COOKIE_SECONDS = 365 * 24 * 3600
TOKEN = re.compile(r"[0-9a-f]{24}")


@login_not_required
@never_cache
@csrf_exempt
def page(request: HttpRequest, token: str) -> HttpResponse:
    study = _launched(token)
    if request.method != "POST":
        return _arrive(request, study)
    if "viewing" in request.POST:
        # The viewing's secret proves who is answering, so a lost or rotated cookie cannot lose an answer.
        with _one_at_a_time(study.pk):
            return _answer(request, study)
    if "more" in request.POST:
        return _carry_on(request, study)
    return _consent(request, study) if "consent" in request.POST else _background(request, study)


@login_not_required
@never_cache
def withdraw(request: HttpRequest, token: str) -> HttpResponse:
    study = _launched(token)
    annotator = _from_cookie(request, study)
    if annotator and request.method != "POST":
        return screens.screen(request, study, "withdraw", back=_path(study))
    if annotator:
        quality.withdraw(annotator)
    return redirect(_path(study))


def _arrive(request: HttpRequest, study: Study) -> HttpResponse:
    """Looking at a link creates nobody and leases nothing, since previews and crawlers look too."""
    annotator = _from_cookie(request, study)
    if annotator and not entry.names_someone(study, request.GET):
        return _practice_feedback(request, study, annotator) or _next_screen(request, study, annotator)
    try:
        identity = entry.identify(study, request.GET)
    except UserError as error:
        if annotator and annotator.panel_id and annotator.panel_id in request.GET.values():
            return redirect(_path(study))  # Their signed link has expired, but it was checked when they entered.
        return screens.notice(request, study, "This link is incomplete", str(error), 400)
    if known := identity.annotator(study):
        return _remember(redirect(_path(study)), study, known.token)
    if not entry.is_admitting(study):
        return _not_admitting(request, study, identity)
    response = screens.screen(request, study, "consent", identity=signing.dumps(astuple(identity), salt=study.token))
    # The token is given out before consent, so that two clicks or two tabs make one annotator.
    return response if _cookie(request) else _remember(response, study, new_token())


def _consent(request: HttpRequest, study: Study) -> HttpResponse:
    if not _cookie(request):
        text = "This study needs cookies to keep your place. Please allow them, and open the link again."
        return screens.notice(request, study, "Cookies are off", text, 400)
    return _enrol(request, study)


@csrf_protect
def _enrol(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        identity = entry.Identity(*signing.loads(request.POST.get("identity", ""), salt=study.token))
        consents = request.POST["consent"] == "yes"
        annotator = entry.enrol(study, identity, _cookie(request), client_address(request), consents=consents)
    except signing.BadSignature:
        return redirect(request.get_full_path())
    except entry.TooManyArrivals as error:
        return screens.notice(request, study, "Please wait a while", str(error), 429, again=True)
    if annotator is None:
        return _not_admitting(request, study, identity)
    return _remember(redirect(_path(study)), study, annotator.token)


@csrf_protect
def _background(request: HttpRequest, study: Study) -> HttpResponse:
    if annotator := _from_cookie(request, study):
        form = BackgroundForm(study.design, request.POST)
        if not form.is_valid():
            return screens.screen(request, study, "background", 400, form=form, **_footer(study))
        questionnaire.submit_background(annotator, form.answers())
    return redirect(_path(study))


@csrf_protect
def _carry_on(request: HttpRequest, study: Study) -> HttpResponse:
    if annotator := _from_cookie(request, study):
        questionnaire.carry_on(annotator)
    return redirect(_path(study))


def _answer(request: HttpRequest, study: Study) -> HttpResponse:
    token = request.POST["viewing"]
    viewing = sql.find(Viewing, "token", token, along=("annotator", "item")) if TOKEN.fullmatch(token) else None
    if viewing is None or viewing.annotator.study_id != study.pk:
        text = "This page is no longer part of the study, so its answer was not stored."
        return screens.notice(request, study, "Nothing to answer", text, 404, again=True)
    form, practice = AnswerForm(study.design, request.POST), viewing.item.kind == Item.Kind.PRACTICE
    # The script needs no redirect to guard against a reload.
    direct = request.headers.get("X-Requested-With") == "fetch" and not practice
    try:
        if not form.is_valid():
            raise UserError(" ".join(str(message) for messages in form.errors.values() for message in messages))
        following = questionnaire.submit(viewing, form.answers(), then_next=direct)
    except UserError as error:
        return screens.pair(request, study, viewing, request.POST, status=400, error=str(error), **_footer(study))
    if direct:
        response = _screen(request, study, viewing.annotator, following)
    else:
        response = redirect(_path(study) + (f"?practice={viewing.position}" if practice else ""))
    return _remember(response, study, viewing.annotator.token)


def _next_screen(request: HttpRequest, study: Study, annotator: Annotator) -> HttpResponse:
    if questionnaire.needs_background(study, annotator):
        return screens.screen(request, study, "background", form=BackgroundForm(study.design), **_footer(study))
    return _screen(request, study, annotator, questionnaire.next_viewing(annotator))


def _screen(request: HttpRequest, study: Study, annotator: Annotator, viewing: Viewing | None) -> HttpResponse:
    footer = _footer(study)
    if viewing:
        viewing.item = sql.get(Item, viewing.item_id)
        return screens.pair(request, study, viewing, **footer)
    if annotator.outcome in (Annotator.Outcome.DECLINED, Annotator.Outcome.WITHDRAWN):
        footer = {}
    if annotator.outcome:
        more = questionnaire.may_carry_on(study, annotator)
        return screens.ending(request, study, annotator.outcome, annotator.panel_id, more=more, **footer)
    if annotator.study.status == Study.Status.PAUSED:
        return _paused(request, study, **footer)
    text = "Other people are judging the remaining pairs. One may come free, so please try again in a few minutes."
    # Someone sent by a panel needs a way out that is not a timeout.
    code = study.code("full") if study.design.recruiting.from_panel else ""
    return screens.notice(request, study, "No pair is free just now", text, again=True, code=code, **footer)


def _practice_feedback(request: HttpRequest, study: Study, annotator: Annotator) -> HttpResponse | None:
    position = request.GET.get("practice", "")
    if not re.fullmatch("[0-9]{1,4}", position):
        return None
    practice = Response.objects.filter(viewing__annotator=annotator, viewing__item__kind=Item.Kind.PRACTICE)
    if response := practice.filter(viewing__position=int(position)).select_related("viewing__item").first():
        return screens.feedback(request, study, response.viewing, bool(response.correct), **_footer(study))
    return None


def _not_admitting(request: HttpRequest, study: Study, identity: entry.Identity) -> HttpResponse:
    if study.status == Study.Status.PAUSED:
        return _paused(request, study)
    return screens.ending(request, study, "full", identity.panel_id)


def _paused(request: HttpRequest, study: Study, **more: Any) -> HttpResponse:
    text = "Please come back later. Any answers that you gave are saved."
    return screens.notice(request, study, "This study is paused", text, again=True, **more)


@lru_cache(maxsize=256)
def _one_at_a_time(study: int) -> Lock:
    """For speed alone. A thread that holds the study's row would otherwise wait for the interpreter at every query."""
    return Lock()


def _launched(token: str) -> Study:
    study = sql.find(Study, "token", token)
    if study is None or study.status == Study.Status.DRAFT:
        raise Http404
    return study


def _path(study: Study) -> str:
    return _addresses(study.token)[0]


def _footer(study: Study) -> dict[str, Any]:
    return dict(zip(("action", "withdraw_url"), _addresses(study.token), strict=True))


@lru_cache(maxsize=256)
def _addresses(token: str) -> tuple[str, str]:
    return reverse("questionnaire", args=[token]), reverse("withdraw", args=[token])


def _cookie(request: HttpRequest) -> str:
    token = request.COOKIES.get(COOKIE, "")
    return token if TOKEN.fullmatch(token) else ""


def _from_cookie(request: HttpRequest, study: Study) -> Annotator | None:
    annotator = sql.find(Annotator, "token", token) if (token := _cookie(request)) else None
    return annotator if annotator and annotator.study_id == study.pk else None


def _remember(response: HttpResponse, study: Study, token: str) -> HttpResponse:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(COOKIE, token, COOKIE_SECONDS, path=_path(study), secure=secure, httponly=True, samesite="Lax")
    return response
