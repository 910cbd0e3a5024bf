"""Twenty kills while 200 simulated annotators answer and two workers generate. It takes several minutes.

python -m tests.benchmarks.kills postgres|sqlite [FOLDER FOR THE LOGS]
"""

import os
import sys
import tempfile
from pathlib import Path

import django

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.crashes import survive_kills

    with tempfile.TemporaryDirectory() as folder:
        folder = Path(sys.argv[2] if len(sys.argv) > 2 else folder)
        print(survive_kills(folder, sys.argv[1], kills=20, annotators=200, dialogues=2000))
