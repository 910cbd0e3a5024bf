from argparse import ArgumentParser
from typing import Any

from evalsite import audit
from evalsite.commands import EvalsiteCommand
from surveys.exports import export
from surveys.models import Study


class Command(EvalsiteCommand):
    help = "Print a study's judgments as CSV or JSONL, or its design as TOML."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--format", choices=["csv", "jsonl", "toml"], default="csv")

    def handle(self, *args: Any, **options: Any) -> None:
        study = Study.named(options["name"])
        audit.log(None, f"exported a study as {options['format']}", study)
        for text in [study.design.to_toml()] if options["format"] == "toml" else export(study, options["format"]):
            self.stdout.write(text, ending="")
