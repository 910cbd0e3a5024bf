"""Doing a job's work, in a worker or in the command that created the job."""

import hashlib
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from django.db import Error
from django.db.models import Exists, OuterRef

from evalsite.errors import UserError
from generation import jobs
from generation.leases import Lease, LeaseLost, claimable
from generation.models import Dialogue, Job

if TYPE_CHECKING:
    from generation.decoding import Generator

log = logging.getLogger(__name__)
MAX_CLAIMS = 25


def next_job() -> Job | None:
    waiting = Job.objects.filter(Exists(claimable().filter(job=OuterRef("pk"))), status__in=Job.ACTIVE)
    return waiting.order_by("pk").first()


def work_on(lease: Lease, on_step: Callable[[], object] = lambda: None) -> None:
    """Do chunks of the lease's job until none is free. A fault fails the job; a database outage does not."""
    with lease.kept():
        try:
            if lease.claim(1):
                _generate(lease, on_step)
        except LeaseLost:
            pass
        except Error:
            raise
        except UserError as error:
            _fail(lease, str(error))
        except Exception as error:
            log.exception("Job %s failed", lease.job.pk)
            _fail(lease, f"The worker met an unexpected {type(error).__name__}. Its log has the details.")


def dialogue_seed(job_seed: int, index: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{job_seed}:{index}".encode()).digest()[:8]) >> 1


def _fail(lease: Lease, error: str) -> None:
    if lease.chunks().exists():
        jobs.stop(lease.job, Job.Status.FAILED, error)


def _generate(lease: Lease, on_step: Callable[[], object]) -> None:
    if lease.chunks().filter(claims__gt=MAX_CLAIMS).exists():
        raise UserError(f"Workers died {MAX_CLAIMS} times on this job. They may lack the memory for its model.")
    from generation.decoding import Generator

    generator = Generator(lease.job.recipe)
    lease.claim(generator.batch_size - 1)
    lease.start_clock(generator.device)
    _generate_batch(lease, generator, on_step)
    while lease.claim(generator.batch_size):
        _generate_batch(lease, generator, on_step)


def _generate_batch(lease: Lease, generator: "Generator", on_step: Callable[[], object]) -> None:
    from generation.decoding import Request

    job = lease.job
    chunks = list(lease.chunks().select_related("source").order_by("index"))
    requests = [Request(c.source.personas, c.source.turns, job.turns, dialogue_seed(job.seed, c.index)) for c in chunks]
    steps = [0] * len(chunks)

    def on_turn(row: int, _text: str) -> None:
        # A redrawn dialogue writes more turns than it keeps.
        steps[row] = min(steps[row] + 1, job.turns - 1)
        lease.update(chunks[row], steps_done=steps[row])
        on_step()

    for result in generator.generate(requests, on_turn):
        chunk = chunks[result.index]
        provenance = {
            "source": f"{job.source.name}/{chunk.source.index + 1}",
            "style": job.style,
            "model": job.model,
            "revision": generator.revisions.get(job.model),
            "revisions": generator.revisions,
            "recipe": job.recipe,
            "seed": job.seed,
            "index": chunk.index,
            "attempt": result.attempt,
            "device": generator.device,
        }
        with lease.finishing(chunk, job.turns - 1):
            Dialogue.new(
                chunk.source.personas,
                result.turns,
                corpus_id=job.corpus_id,
                index=chunk.index,
                source=chunk.source,
                extra=provenance,
            ).save()
