"""A real disk fills up while annotators answer and two workers generate. Needs root, to mount a small tmpfs.

python -m tests.benchmarks.full_disk postgres|sqlite [FOLDER FOR THE LOGS]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import django


def fill(path):
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def check(database, folder, disk):
    from tests.crashes import busy_lab
    from tests.installation import SAMPLE, wait_for

    with busy_lab(folder, database, annotators=24, answers_each=20, dialogues=600, disk=disk) as lab:
        with lab.answering():
            lab.site.run("backup", disk / "backup.zip")
        earlier = (disk / "backup.zip").read_bytes()
        fill(disk / "filler")
        assert shutil.disk_usage(disk).free == 0
        finishing = [lab.pool.submit(lambda one=one: all(one.answer() for _ in range(20))) for one in lab.annotators]

        wait_for(lambda: lab.failures[503], seconds=120)
        wait_for(lambda: any("disk is full" in worker.output for worker in lab.workers), seconds=120)
        (folder / "large").write_text(SAMPLE.read_text() * 50)
        for command in (["import_dialogues", "large", "--corpus", "large"], ["backup", disk / "backup.zip"]):
            result = lab.site.attempt(*command)
            print(f"{command[0]}: {result.stderr.strip()}")
            assert result.returncode == 1
            assert "is full" in result.stderr.splitlines()[-1]
        assert (disk / "backup.zip").read_bytes() == earlier
        print(lab.site.run("backup", folder / "elsewhere.zip").strip())

        (disk / "filler").unlink()
        for service in lab.services.values():
            service.start()  # Postgres stops when it has no room for its log.
        for annotator in finishing:
            annotator.result()
        lab.finish()
        assert not lab.site.value("SELECT count(*) FROM generation_corpus WHERE name = 'large'")
        assert database != "sqlite" or lab.site.value("PRAGMA integrity_check") == "ok"
        assert all(worker.popen.poll() is None for worker in lab.workers)
        print(lab.audit())


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with ExitStack() as stack:
        folder, disk = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
        check(sys.argv[1], Path(sys.argv[2]) if len(sys.argv) > 2 else folder, disk)
