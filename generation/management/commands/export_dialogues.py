from argparse import ArgumentParser
from typing import Any

from evalsite import audit
from evalsite.commands import EvalsiteCommand
from generation.corpora import export_lines
from generation.models import Corpus


class Command(EvalsiteCommand):
    help = "Print a corpus as dialogue JSONL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, **options: Any) -> None:
        corpus = Corpus.named(options["name"])
        audit.log(None, "exported a corpus", corpus)
        for line in export_lines(corpus):
            self.stdout.write(line)
