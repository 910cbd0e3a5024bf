from argparse import ArgumentParser
from typing import Any

from evalsite.commands import EvalsiteCommand
from generation.corpora import import_records
from generation.formats import read_dialogues


class Command(EvalsiteCommand):
    help = "Import ParlAI text or dialogue JSONL, gzipped or not, as a new corpus."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file")
        parser.add_argument("--corpus", required=True, help="the name of the new corpus")
        parser.add_argument("--credit", default="", help="authors and licence, shown with the corpus")

    def handle(self, *args: Any, **options: Any) -> None:
        records = read_dialogues(options["file"])
        corpus = import_records(options["corpus"], records, credit=options["credit"])
        self.stdout.write(f"Imported {len(records)} dialogues into {corpus.name}.")
