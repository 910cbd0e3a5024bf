"""Times commands and pages at a usual size and at ten times that.

python -m tests.benchmarks.sizes [POSTGRES_URL]
"""

import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from surveys.visitor import Visitor
from tests.installation import SAMPLE, Site, new_database

# Fills all but the last round of slots straight in the database, as annotators of ten pairs each would have.
FILL = """
import random
from django.db import transaction
from surveys.models import *
study = Study.objects.get()
with transaction.atomic():
    slots = list(study.slots.filter(round__lt=study.design.judgments_per_pair - 1).order_by("rank"))
    people = Annotator.objects.bulk_create(
        Annotator(study=study, number=n + 1, token=f"t{n}", outcome="completed") for n in range(len(slots) // 10 + 1)
    )
    viewings = Viewing.objects.bulk_create(
        Viewing(annotator=people[n // 10], item_id=slot.item_id, flipped=slot.flipped, position=n % 10 + 1,
                expected_total=10, token=f"v{n}") for n, slot in enumerate(slots)
    )
    Response.objects.bulk_create(Response(viewing=v, seconds=random.uniform(5, 60), filled_slot=True) for v in viewings)
    Judgment.objects.bulk_create(Judgment(response_id=v.pk, question=0, choice=random.choice("ab")) for v in viewings)
    from django.db import connection
    connection.cursor().executemany(
        "UPDATE surveys_slot SET done = %s, viewing_id = %s WHERE id = %s",
        [(True, viewing.pk, slot.pk) for viewing, slot in zip(viewings, slots)],
    )
"""


def write_dialogues(path, count, seed):
    """Twelve turns each. Equal positions share their opening, so that two files pair up."""
    turns = [turn for line in SAMPLE.read_text().splitlines() for turn in json.loads(line)["turns"]]
    rng = random.Random(seed)
    dialogues = (
        [f"hello number {n}", *(f"{turn} {rng.randrange(999)}" for turn in rng.sample(turns, 11))] for n in range(count)
    )
    path.write_text("".join(json.dumps({"turns": dialogue}) + "\n" for dialogue in dialogues))


def seconds(action, *arguments, **named):
    start = time.perf_counter()
    action(*arguments, **named)
    return time.perf_counter() - start


def measure(site, pairs):
    found = {}
    site.run("sign_in")
    found["A command that does next to nothing"] = seconds(site.run, "sign_in")
    for seed, name in enumerate(("one", "two")):
        write_dialogues(site.folder / name, pairs, seed)
        found["Import the dialogues of one corpus"] = seconds(site.run, "import_dialogues", name, "--corpus", name)
    design = 'name = "s"\ncorpora = ["one", "two"]\nquestions = ["Q?"]\njudgments_per_pair = 6\nnormalise = true\n'
    (site.folder / "s.toml").write_text(design)
    found["Check and launch"] = seconds(site.run, "create_study", "s.toml", "--launch")
    site.run("shell", "--no-imports", "-c", FILL)
    found["Export the judgments as CSV"] = seconds(site.run, "export_study", "s")
    site.serve()
    admin = Visitor(site.run("sign_in").strip())
    admin.open()
    for page in (
        "",
        "corpora/",
        "corpora/1/",
        "corpora/1/?q=bread",
        "studies/1/annotators/",
        "studies/1/results/",
        "studies/1/",
    ):
        admin.url = f"{site.url}/{page}"
        found[f"Page /{page}"] = statistics.median(seconds(admin.open) for _ in range(5))
    cycles = []
    for _ in range(5):
        annotator = Visitor(admin.page.partition('id="to-copy" value="')[2].partition('"')[0])
        annotator.open()
        annotator.send(consent="yes")
        cycles += [seconds(annotator.send, q0="a") for _ in range(9)]
    found["Answer, and get the next pair"] = statistics.median(cycles)
    return found


def main():
    columns = []
    for pairs in (2_000, 20_000):
        database = new_database(sys.argv[1]) if sys.argv[1:] else nullcontext("")
        with tempfile.TemporaryDirectory() as folder, database as url, Site(Path(folder), DATABASE_URL=url) as site:
            columns.append(measure(site, pairs))
    print("| Seconds | 2,000 pairs, 10,000 judgments | 20,000 pairs, 100,000 judgments |\n| --- | --- | --- |")
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]:.3f} | {columns[1][name]:.3f} |")


if __name__ == "__main__":
    main()
