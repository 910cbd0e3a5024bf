from django import forms

from evalsite.names import MAX_NAME_LENGTH
from evalsite.uploads import HeldUploadForm


class ImportForm(HeldUploadForm):
    file = forms.FileField(help_text="Persona-Chat, JSON, CSV or xlsx, with dialogues or chat messages; up to 250 MB.")
    name = forms.CharField(
        label="Name of the corpus", max_length=MAX_NAME_LENGTH, required=False, help_text="Results call it by this."
    )
    credit = forms.CharField(max_length=1_000, required=False, help_text="Authors and licence, if it is not yours.")
