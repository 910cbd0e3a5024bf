"""ParlAI's numbered text format, in which Persona-Chat and ConvAI2 are published."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from evalsite.errors import UserError
from generation.formats.records import DialogueRecord

NUMBERED = re.compile(r"\s*(\d{1,6})\s(.*)", re.DOTALL)
PERSONA = re.compile(r"\s*(your|partner['’]s) persona\s*:(.*)", re.IGNORECASE | re.DOTALL)
SILENCE = re.compile(r"(__ ?silence ?__)?", re.IGNORECASE)
PARTNER, SELF = 0, 1


@dataclass
class _Episode:
    line: int
    personas: list[list[str]] = field(default_factory=lambda: [[], []])
    turns: list[str] = field(default_factory=list)
    speakers: list[int] = field(default_factory=list)
    line_without_reply: int = 0

    def add(self, line: int, text: str) -> None:
        if self.line_without_reply:
            raise _no_tab(self.line_without_reply)
        if persona := PERSONA.fullmatch(text):
            if self.turns:
                raise UserError(f"line {line}: a persona line follows the turns; a new dialogue starts with number 1")
            self.personas[SELF if persona[1].lower() == "your" else PARTNER].append(persona[2].strip())
            return
        # Any further fields are a reward and the candidate replies.
        fields = text.split("\t", 2)[:2]
        if len(fields) == 1:
            if not self.turns:
                raise _no_tab(line)
            self.line_without_reply = line
        for speaker, utterance in enumerate(fields):
            self._say(speaker, utterance.strip())

    def _say(self, speaker: int, utterance: str) -> None:
        if SILENCE.fullmatch(utterance):
            return
        if self.speakers and self.speakers[-1] == speaker:
            # The other speaker was silent in between, and turns must alternate.
            self.turns[-1] += " " + utterance
        else:
            self.turns.append(utterance)
            self.speakers.append(speaker)

    def record(self) -> DialogueRecord:
        personas = self.personas[::-1] if self.speakers[:1] == [SELF] else self.personas
        return DialogueRecord(personas, self.turns, format="parlai").checked(self.line)


def _no_tab(line: int) -> UserError:
    return UserError(f"line {line}: expected a persona line, or two turns with a tab between them")


def parse(lines: Iterable[tuple[int, str]]) -> Iterator[DialogueRecord]:
    episode, previous = None, 0
    for line, text in lines:
        numbered = NUMBERED.fullmatch(text)
        if not numbered:
            raise UserError(f"line {line}: a line of ParlAI text starts with its number and a space")
        number = int(numbered[1])
        if episode is None or number == 1:
            if episode:
                yield episode.record()
            episode = _Episode(line)
        elif number <= previous:
            raise UserError(f"line {line}: number {number} follows {previous}; a new dialogue starts with number 1")
        episode.add(line, numbered[2])
        previous = number
    if episode:
        yield episode.record()
