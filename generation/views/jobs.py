from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evalsite.accounts import signed_in
from evalsite.names import free_name
from evalsite.responses import showing_errors
from generation import jobs
from generation.forms import JobForm
from generation.models import Corpus, Job

LATEST_DIALOGUES = 6


def job_list(request: HttpRequest) -> HttpResponse:
    page = Paginator(Job.objects.select_related("corpus", "source"), 50).get_page(request.GET.get("page"))
    return render(request, "generation/jobs.html", {"page": page})


def job_new(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    imported = Corpus.objects.exclude(origin=Corpus.Origin.JOB).order_by("sample", "pk").first()
    form = JobForm(request.POST or None, user=user, initial={"source": request.GET.get("source") or imported})
    if form.is_valid():
        with showing_errors(form):
            wanted = form.cleaned_data
            wanted["name"] = wanted["name"] or free_name(wanted["style"], Corpus.objects.all())
            job = jobs.create_job(**wanted, owner=user)
            _wake(request)
            return redirect(job)
    return render(request, "generation/job_new.html", {"form": form, "any_corpus": Corpus.objects.exists()})


def job_detail(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.select_related("corpus", "source"), pk=pk)
    latest = job.corpus.dialogues.order_by("-pk")[:LATEST_DIALOGUES]
    return render(request, "generation/job.html", {"job": job, "progress": job.progress(), "dialogues": latest})


@require_POST
def job_cancel(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    jobs.cancel(job)
    return redirect(job)


@require_POST
def job_retry(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    jobs.retry(job)
    _wake(request)
    return redirect(job)


def _wake(request: HttpRequest) -> None:
    from generation.tasks import wake_workers

    if not wake_workers():
        messages.warning(request, "The broker cannot be reached. The job is saved, and waits for a worker to find it.")
