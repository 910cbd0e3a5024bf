from argparse import ArgumentParser
from typing import Any

from evalsite.commands import EvalsiteCommand
from evalsite.errors import UserError
from evalsite.links import public_url
from generation import jobs
from generation.models import Corpus
from generation.recipes import DEFAULT_MODEL, STYLES
from generation.watching import run_here


class Command(EvalsiteCommand):
    help = "Generate a corpus of dialogues from the personas and opening turns of another."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--from", dest="source", required=True, help="the corpus that gives personas and openings")
        parser.add_argument("--corpus", required=True, help="the name of the new corpus")
        parser.add_argument("--style", default="plain", help=", ".join(STYLES))
        parser.add_argument("--strength", type=float, default=1.0, help="1 is the style's default, 0 is no style")
        parser.add_argument("--count", type=int, default=40)
        parser.add_argument("--turns", type=int, default=8, help="counting the source's first turn")
        parser.add_argument("--seed", type=int, default=0, help="equal seeds draw the same sources")
        parser.add_argument("--model", default=DEFAULT_MODEL, help="a Hugging Face name or a folder")
        parser.add_argument("--now", action="store_true", help="run in this process instead of on a worker")

    def handle(self, *args: Any, **options: Any) -> None:
        job = jobs.create_job(
            source=Corpus.named(options["source"]),
            name=options["corpus"],
            **{key: options[key] for key in ("style", "strength", "count", "turns", "seed", "model")},
        )
        if not options["now"]:
            from generation.tasks import wake_workers

            wake_workers()
            self.stdout.write(f"Queued job {job.pk}: {public_url('job', job.pk)}")
            return
        try:
            run_here(job)
        except (UserError, KeyboardInterrupt):
            # Leave nothing for a worker to pick up unasked, and free the name if there is nothing to keep.
            jobs.cancel(job)
            if not job.corpus.dialogues.exists():
                job.corpus.delete()
            raise
        self.stdout.write(f"Generated {job.count} dialogues into {job.corpus.name}.")
