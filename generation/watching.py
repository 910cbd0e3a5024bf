"""Following a job from a terminal."""

import time

from tqdm import tqdm

from evalsite.errors import UserError
from generation.leases import Lease
from generation.models import Job
from generation.running import work_on


def run_here(job: Job) -> None:
    """Do the job in this process. A running worker may take part of it, so wait for that as well."""
    with progress_bar(job) as bar:
        while unfinished(job):
            work_on(Lease(job), on_step=lambda: show(job, bar))
            if unfinished(job):
                time.sleep(1)
        show(job, bar)


def progress_bar(job: Job) -> tqdm:
    return tqdm(total=100, desc=f"Generating {job.corpus.name}", bar_format="{desc}: {n}% |{bar}| {elapsed}")


def show(job: Job, bar: tqdm) -> None:
    bar.update(job.progress().percent - bar.n)


def unfinished(job: Job) -> bool:
    """Whether the job is still to be finished. Raises if it never will be."""
    job.refresh_from_db()
    if job.status in (Job.Status.FAILED, Job.Status.CANCELLED):
        raise UserError(f"Job {job.pk} {'failed: ' + job.error if job.error else 'was cancelled.'}")
    return job.active
