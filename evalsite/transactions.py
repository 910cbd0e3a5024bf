"""Short transactions that many requests want at once."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connection, transaction


@contextmanager
def queued() -> Iterator[None]:
    """Like `transaction.atomic`, but on SQLite writers wait in the kernel's queue.

    SQLite's own waiters sleep and try again, for longer each time, so under load some wait for seconds.
    """
    with ExitStack() as stack:
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            fcntl.flock(stack.enter_context((settings.EVALSITE_HOME / "writers.lock").open("ab")), fcntl.LOCK_EX)
        stack.enter_context(transaction.atomic())
        yield
