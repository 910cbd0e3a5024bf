from django import forms

from generation.forms.parts import StyleTextForm
from generation.models import Corpus


class ImportForm(forms.Form):
    file = forms.FileField(help_text="ParlAI text or dialogue JSONL, gzipped or not.")
    name = forms.CharField(label="Name of the corpus", help_text="Results call it by this name.")


class MeasureForm(StyleTextForm):
    against = forms.ModelChoiceField(
        Corpus.objects.all(), label="Real dialogues to compare with", required=False, empty_label="Its own sources"
    )
