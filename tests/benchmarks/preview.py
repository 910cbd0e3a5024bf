"""Seconds from asking for a preview to having it, on a cold, a warm and a busy worker.

python -m tests.benchmarks.preview
"""

import tempfile
import time
from pathlib import Path

from tests.installation import SAMPLE, Site, wait_for

LINES = [
    "Arr, the sea be wide today.",
    "Hoist the sail, matey!",
    "Ye owe me grog.",
    "Avast, a storm!",
    "Yo ho, a ship!",
]


def time_preview(site, label, seed):
    started = time.monotonic()
    site.run("preview", "--from", "sample", "--style", "pirate", "--seed", seed)
    print(f"{label}: {time.monotonic() - started:.1f} s, with the command's own start", flush=True)


with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
    site.run("import_dialogues", SAMPLE, "--corpus", "sample")
    site.run("create_style", "pirate", *LINES)
    site.start("worker").wait_for("waiting for jobs")
    for seed, label in enumerate(["cold", "warm", "warm", "warm"]):
        time_preview(site, label, seed)
    site.run("generate", "--from", "sample", "--count", 200, "--corpus", "long")
    wait_for(lambda: "\t0%" not in site.run("job"))
    time_preview(site, "busy", 4)
