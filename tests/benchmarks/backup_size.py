"""Time and peak memory of backup and restore, from SQLite to Postgres, at two sizes of trained weights.

EVALSITE_TEST_POSTGRES=postgres://... python -m tests.benchmarks.backup_size
"""

import os
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.installation import Site, new_database
from tests.store_backup import STORED


def measured(site, *arguments):
    started, process = time.monotonic(), site.start(*arguments)
    _, status, usage = os.wait4(process.popen.pid, 0)
    assert status == 0, process.output
    return f"{arguments[0]} {time.monotonic() - started:.0f} s, {usage.ru_maxrss / 1024:.0f} MB"


for megabytes in (100, 1000):
    with tempfile.TemporaryDirectory() as folder, new_database(os.environ["EVALSITE_TEST_POSTGRES"]) as url:
        laptop, server = Site(Path(folder)), Site(Path(folder), DATABASE_URL=url)
        laptop.run("restore", max(STORED.glob("*.zip")))
        with closing(sqlite3.connect(Path(folder, "home/evalsite.sqlite3"))) as database:
            for number in range(megabytes // 4):
                database.execute("INSERT INTO generation_piece VALUES (?, randomblob(4000000))", [number])
                database.commit()
        steps = [(laptop, "backup"), (server, "restore"), (server, "backup")]
        print(f"{megabytes} MB of weights:", "; ".join(measured(site, command, "all.zip") for site, command in steps))
