"""The folder that holds all local state."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def prepare_home() -> Path:
    home = Path(os.environ.get("EVALSITE_HOME") or user_data_path("evalsite")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def stored_secret_key(home: Path) -> str:
    """The key made for this home on first use."""
    path = home / "secret_key"
    if not path.exists():
        with FileLock(home / "setup.lock"):
            if not path.exists():
                partial = path.with_suffix(".partial")
                partial.touch(mode=0o600)
                partial.write_text(secrets.token_urlsafe(50))
                partial.replace(path)
    return path.read_text()
