from typing import Any

from django import forms

from evalsite.names import MAX_NAME_LENGTH
from evalsite.uploads import HeldUploadForm
from surveys.ready_pairs import DEFAULT_QUESTION


class ColumnsField(forms.MultipleChoiceField):
    def valid_value(self, value: Any) -> bool:
        """The reader checks them against the file."""
        return True


class PairsForm(HeldUploadForm):
    file = forms.FileField(
        help_text="CSV, xlsx or JSONL with a column for each model, and a “prompt” column if there is one; "
        "or ACUTE-Eval pairings."
    )
    name = forms.CharField(label="Name of the study", max_length=MAX_NAME_LENGTH, required=False)
    question = forms.CharField(initial=DEFAULT_QUESTION, help_text="You can add more, and ties, before launch.")
    columns = ColumnsField(label="Columns to compare", required=False, widget=forms.MultipleHiddenInput)

    def offer(self, headings: list[str]) -> None:
        self.fields["columns"].widget = forms.CheckboxSelectMultiple(choices=[(name, name) for name in headings])
