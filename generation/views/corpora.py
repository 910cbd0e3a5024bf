from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evalsite.accounts import signed_in
from evalsite.responses import attachment, flashing_errors, showing_errors
from generation import corpora, personachat
from generation.formats import parse_dialogues
from generation.forms import ImportForm
from generation.models import Corpus

PAGE_SIZE = 12


def corpus_list(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with showing_errors(form):
            file = form.cleaned_data["file"]
            records = parse_dialogues(file.file, file.name)
            return redirect(corpora.import_records(form.cleaned_data["name"], records, owner=signed_in(request)))
    listed = Corpus.objects.annotate(size=Count("dialogues")).order_by("name")
    return render(request, "generation/corpora.html", {"corpora": listed, "form": form})


@require_POST
def load_personachat(request: HttpRequest) -> HttpResponse:
    with flashing_errors(request):
        return redirect(personachat.load_sample() if "sample" in request.POST else personachat.load_official())
    return redirect("corpora")


def corpus_detail(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(Corpus, pk=pk)
    query = request.GET.get("q", "").replace("\0", "").strip()[:200]
    dialogues = corpus.dialogues.all()
    for word in query.casefold().split():
        dialogues = dialogues.filter(search_text__contains=word)
    page = Paginator(dialogues, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "generation/corpus.html", {"corpus": corpus, "page": page, "query": query})


def corpus_export(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    corpus = get_object_or_404(Corpus, pk=pk)
    return attachment(corpora.export_lines(corpus), corpus.name, "jsonl")


@require_POST
def corpus_delete(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(Corpus, pk=pk)
    with flashing_errors(request):
        corpora.delete_corpus(corpus)
        messages.success(request, f"Deleted {corpus.name}.")
        return redirect("corpora")
    return redirect(corpus)
