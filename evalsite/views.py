"""The home page and signing in."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from evalsite.accounts import redeem, signed_in
from generation.models import Corpus, Job
from surveys.models import Study


def home(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.filter(status__in=Job.ACTIVE, kind__in=Job.LISTED).select_related("corpus").order_by("pk")[:5]
    studies = list(Study.objects.all()[:8])
    Study.count_slots(studies)
    context = {
        "corpus_count": Corpus.objects.count(),
        "jobs": [(job, job.progress()) for job in jobs],
        "studies": studies,
        "study": Study.objects.filter(simulated=False).first(),
    }
    return render(request, "home.html", context)


@login_not_required
@require_GET
@never_cache
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := redeem(secret):
        login(request, user)
    elif not request.user.is_authenticated:
        messages.error(request, "That sign-in link has been used or has expired.")
    return redirect("home")


def password(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = (PasswordChangeForm if user.has_usable_password() else SetPasswordForm)(user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is set.")
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form})
