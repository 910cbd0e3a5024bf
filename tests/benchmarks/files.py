"""Time and memory of refusals, imports and exports: python -m tests.benchmarks.files [refusals] [imports] [exports]

Each is the real command in a process of its own, timed from start to exit. Refusals run under a cap on address space.
"""

import gzip
import io
import json
import os
import resource
import sqlite3
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.files import DIALOGUES
from tests.installation import Site

CAP = 512 * 2**20
TURN = "that is neat . when i was in high school i placed 6th in the dash ! "


def measure(site, label, *arguments, cap=resource.RLIM_INFINITY):
    started = time.perf_counter()
    process = subprocess.Popen(
        [*site.program, *map(str, arguments)],
        env=site.environment,
        cwd=site.folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    said = process.stderr.read().decode().strip()[-100:]
    used = os.wait4(process.pid, 0)[2]
    seconds, processor = time.perf_counter() - started, used.ru_utime + used.ru_stime
    print(f"{label:38}{seconds:6.1f} s {processor:6.1f} s CPU {used.ru_maxrss // 1024:5} MB  {said}", flush=True)


def write(path, start, piece, times, end=b"", opener=open):
    with opener(path, "wb") as file:
        file.write(start)
        for _ in range(times):
            file.write(piece)
        file.write(end)


def sheet(path, row, times):
    with (
        zipfile.ZipFile(io.BytesIO(DIALOGUES["turns.xlsx"])) as old,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            start, tag, end = old.read(name).partition(b"</sheetData>")
            write(name, start, row, times * ("sheet2" in name), tag + end, lambda name, _: new.open(name, "w"))


def refusals(site):
    path, megabyte = site.folder / "file", 10**6

    def packed(path, mode):
        return gzip.open(path, mode, 1)

    cases = {
        "300 MB": lambda: write(path, b"", b"a" * megabyte, 300),
        "gzip of 300 MB": lambda: write(path, b"", b"a" * megabyte, 300, opener=packed),
        "xlsx of 300 MB": lambda: sheet(path, b" " * megabyte, 300),
        "xlsx with row 2,000,000,000": lambda: sheet(path, b'<row r="2000000000"/>', 1),
        "xlsx of 16,384 columns": lambda: sheet(path, b'<row><c r="XFD9"/></row>' * 1_000, 1_000),
        "a line of 200 MB": lambda: write(path, b"text\n", b"a" * megabyte, 200),
        "a JSON record of 200 MB": lambda: write(path, b'[{"x": [', b"[]," * 333_333, 200),
        "200 million brackets": lambda: write(path, b"", b"[" * megabyte, 200),
        "200 million lines": lambda: write(path, b"text\n", b"\n" * megabyte, 200),
        "a million dialogues, JSONL": lambda: write(path, b"", b'{"turns": ["ab"]}\n' * 1_000, 1_000),
        "a million dialogues, CSV": lambda: write(path, b"text\n", b"ab\n" * 1_000, 1_000),
        "a million dialogues, ParlAI": lambda: write(path, b"", b"1 ab\tcd\n" * 1_000, 1_000),
        "30 million turns": lambda: write(path, b"", json.dumps({"turns": ["ab"] * 1_000}).encode() + b"\n", 30_000),
        "a turn of 30,000 characters": lambda: write(path, b"text\n", b"a", 30_000),
    }
    for label, make in cases.items():
        make()
        measure(site, label, "import_dialogues", path, "--corpus", "x", cap=CAP)


def imports(site):
    """Persona-Chat's training split has 8,939 dialogues of about 15 turns."""
    line = json.dumps({"personas": [[TURN[:35]] * 4] * 2, "turns": [TURN] * 15}).encode() + b"\n"
    for count in (9_000, 90_000):
        write(site.folder / "file", b"", line, count)
        measure(site, f"import of {count:,} dialogues", "import_dialogues", "file", "--corpus", count)


def exports(site):
    """Stored judgments are multiplied in SQL, since answering so many through the pages would take an hour."""
    site.launch("judgments_per_pair = 2", pairs=5_000)
    database, first = sqlite3.connect(site.folder / "home/evalsite.sqlite3", isolation_level=None), 1
    for annotators in (4, 40):
        database.executescript(f"""
            WITH RECURSIVE n(i) AS (SELECT {first} UNION SELECT i + 1 FROM n WHERE i < {annotators})
            INSERT INTO surveys_annotator
                (id, study_id, number, token, panel_id, panel_session, consent_version, outcome, exclusion, created_at)
                SELECT i, 1, i, i, '', '', '1', '', '', datetime() FROM n;
            INSERT INTO surveys_viewing (annotator_id, item_id, flipped, position, expected_total, token, shown_at)
                SELECT a.id, i.id, a.id % 2, i.id, 1, a.id || '-' || i.id, datetime()
                FROM surveys_annotator a, surveys_item i WHERE a.id >= {first};
            INSERT INTO surveys_response (viewing_id, seconds, filled_slot, created_at)
                SELECT id, 9.5, 0, datetime() FROM surveys_viewing WHERE annotator_id >= {first};
            INSERT INTO surveys_judgment (response_id, question, choice, reason)
                SELECT id, 0, 'a', '' FROM surveys_viewing WHERE annotator_id >= {first};
        """)
        first = annotators + 1
        for format in ("csv", "jsonl", "parquet", "xlsx"):
            measure(site, f"{format}, {annotators * 5_000:,} judgments", "export_study", "study", "--format", format)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["refusals", "imports", "exports"]:
        with TemporaryDirectory() as folder, Site(Path(folder)) as site:
            site.attempt("export_dialogues", "creates the database")
            measure(site, "a command that does nothing", "export_dialogues", "nothing")
            globals()[part](site)
