from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evalsite import audit
from evalsite.accounts import reach, signed_in, visible
from evalsite.responses import showing_errors
from generation.forms.parts import usual_source
from generation.forms.styles import StyleForm
from generation.models import CustomStyle, Job
from generation.previews import create_preview
from generation.recipes import STYLES
from generation.style_texts import save_style
from generation.views.jobs import started


def style_page(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Makes a style or changes one, and then shows a sample of it."""
    style = reach(CustomStyle, request, pk=pk) if pk is not None else None
    initial = {"name": style.name, "lines": "\n".join(style.examples)} if style else {}
    form = StyleForm(request.POST or None, request.FILES or None, user=signed_in(request), initial=initial)
    if form.is_valid():
        with showing_errors(form):
            saved = save_style(form.cleaned_data["name"], form.examples(), owner=form.user, over=style)
            if not (source := usual_source(form.user)):
                messages.info(request, "Saved. Add a corpus to see a sample of this style.")
                return redirect(saved)
            return started(
                request,
                create_preview(source=source, style=saved.name, owner=form.user),
                saved.get_absolute_url() + "#preview",
            )
    if style:
        preview = visible(Job, request).filter(kind=Job.Kind.PREVIEW, style=style.name).first()
        return render(request, "generation/style.html", {"form": form, "style": style, "preview": preview})
    context = {"form": form, "own": visible(CustomStyle, request).defer("unseen"), "built_in": STYLES.values()}
    return render(request, "generation/styles.html", context)


@require_POST
def style_delete(request: HttpRequest, pk: int) -> HttpResponse:
    style = reach(CustomStyle, request, pk=pk)
    audit.log(signed_in(request), "deleted a style", style)
    style.delete()
    messages.success(request, f"Deleted {style.name}.")
    return redirect("styles")
