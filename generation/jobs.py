"""Creating, cancelling and retrying jobs."""

import random
from itertools import cycle

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from evalsite.errors import UserError
from generation.corpora import create_corpus
from generation.models import Chunk, Corpus, Job
from generation.recipes import DEFAULT_MODEL, build_recipe

MAX_COUNT = 100_000
MAX_TURNS = 100
MAX_SEED = 2**63 - 1


def create_job(
    *,
    source: Corpus,
    name: str,
    style: str,
    count: int,
    turns: int,
    seed: int,
    strength: float = 1.0,
    model: str = DEFAULT_MODEL,
    owner: User | None = None,
) -> Job:
    """Store a job. `wake_workers` announces it."""
    for label, value, low, high in (
        ("count", count, 1, MAX_COUNT),
        ("number of turns", turns, 2, MAX_TURNS),
        ("seed", seed, 0, MAX_SEED),
    ):
        if not low <= value <= high:
            raise UserError(f"The {label} must be from {low:,} to {high:,}, not {value:,}.")
    recipe = build_recipe(style, strength=strength, model=model)
    require_finished(source)
    # A prefix of one shuffle, so that jobs with equal seeds pair up whatever their counts.
    sources = list(source.dialogues.values_list("pk", flat=True))
    random.Random(seed).shuffle(sources)
    with transaction.atomic():
        corpus = create_corpus(name, origin=Corpus.Origin.JOB, sample=source.sample, credit=source.credit, owner=owner)
        job = Job.objects.create(
            source=source,
            corpus=corpus,
            style=style,
            strength=strength,
            model=model,
            recipe=recipe,
            count=count,
            turns=turns,
            seed=seed,
            owner=owner,
        )
        Chunk.objects.bulk_create(
            (Chunk(job=job, index=index, source_id=pk) for index, pk in zip(range(count), cycle(sources))),
            batch_size=2000,
        )
    return job


def require_finished(corpus: Corpus) -> None:
    """Refuse a corpus that is still growing, since what is drawn from it would depend on the moment."""
    if Job.objects.filter(corpus=corpus, status__in=Job.ACTIVE).exists():
        raise UserError(f"The corpus {corpus.name!r} is still being generated. Wait for its job, or cancel it.")
    if not corpus.dialogues.exists():
        raise UserError(f"The corpus {corpus.name!r} has no dialogues.")


def cancel(job: Job) -> None:
    """Stop a job. Finished dialogues stay."""
    stop(job, Job.Status.CANCELLED)


@transaction.atomic
def stop(job: Job, status: Job.Status, error: str = "") -> None:
    jobs = Job.objects.filter(pk=job.pk, status__in=Job.ACTIVE)
    if jobs.update(status=status, error=error, finished_at=timezone.now()):
        # Workers notice at their next write that they no longer hold the lease.
        job.chunks.filter(done=False).update(holder="", leased_until=None, steps_done=0, claims=0)


def retry(job: Job) -> None:
    """Queue a failed or cancelled job again, for the dialogues that it still lacks."""
    stopped = Job.objects.filter(pk=job.pk, status__in=[Job.Status.FAILED, Job.Status.CANCELLED])
    stopped.update(status=Job.Status.QUEUED, error="", finished_at=None)
