"""The base of every Evalsite command."""

from django.core.management.base import BaseCommand


class EvalsiteCommand(BaseCommand):
    # System checks import every view, which would double the time that a command takes to start.
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def note(self, message: str) -> None:
        """Progress goes to standard error, so that standard output holds only results."""
        self.stderr.write(message, style_func=str)
