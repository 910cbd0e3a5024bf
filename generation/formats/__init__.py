"""Readers and writers of dialogue files. No Django, no torch."""

from generation.formats.reading import parse_dialogues, read_dialogues
from generation.formats.records import DialogueRecord

__all__ = ["DialogueRecord", "parse_dialogues", "read_dialogues"]
