from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evalsite.accounts import admin_required
from generation.models import Job, Worker
from generation.models.workers import ALIVE


@admin_required
def worker_list(request: HttpRequest) -> HttpResponse:
    workers = Worker.objects.annotate(is_alive=ALIVE).select_related("job").order_by("-is_alive", "name")
    context = {"workers": workers, "queued": Job.objects.filter(status=Job.Status.QUEUED).count()}
    return render(request, "generation/workers.html", context)
