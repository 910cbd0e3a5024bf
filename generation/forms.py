from typing import Any

from django import forms
from django.contrib.auth.models import User

from generation import jobs
from generation.models import Corpus
from generation.recipes import DEFAULT_MODEL, STYLES


class ImportForm(forms.Form):
    file = forms.FileField(help_text="ParlAI text or dialogue JSONL, gzipped or not.")
    name = forms.CharField(label="Name of the corpus", help_text="Results call it by this name.")


class JobForm(forms.Form):
    source = forms.ModelChoiceField(
        Corpus.objects.all(), label="Source corpus", empty_label=None, help_text="Gives personas and opening turns."
    )
    style = forms.ChoiceField(choices=[(name, f"{name}: {style.description}") for name, style in STYLES.items()])
    strength = forms.FloatField(initial=1.0, min_value=0, help_text="1 is the style's default, 0 is no style.")
    count = forms.IntegerField(label="Dialogues", initial=40, min_value=1, max_value=jobs.MAX_COUNT)
    turns = forms.IntegerField(initial=8, min_value=2, max_value=jobs.MAX_TURNS, help_text="Counting the opening.")
    seed = forms.IntegerField(initial=0, min_value=0, help_text="Jobs with equal seeds draw the same sources.")
    model = forms.CharField(initial=DEFAULT_MODEL, max_length=500, help_text="A Hugging Face name or a folder.")
    name = forms.CharField(label="Name of the new corpus", required=False, help_text="If empty, the style's name.")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not user.is_staff:
            # A new name makes a worker download or open something.
            known = {DEFAULT_MODEL, *jobs.Job.objects.filter(status="done").values_list("model", flat=True).distinct()}
            self.fields["model"] = forms.ChoiceField(
                choices=[(model, model) for model in sorted(known)],
                initial=DEFAULT_MODEL,
                help_text="An admin can add a model by running a job with it.",
            )
