"""A dialogue as every reader returns it, and the limits that all of them share."""

from dataclasses import dataclass, field
from typing import Any

from evalsite.errors import UserError

MAX_TURNS = 1_000
MAX_TURN_CHARACTERS = 20_000
MAX_PERSONA_LINES = 100


@dataclass(frozen=True)
class DialogueRecord:
    """`personas[0]` speaks first. `extra` holds a file's further keys."""

    personas: list[list[str]]
    turns: list[str]
    extra: dict[str, Any] = field(default_factory=dict)
    format: str = field(default="", compare=False)

    def checked(self, line: int) -> "DialogueRecord":
        if not any(turn.strip() for turn in self.turns):
            raise UserError(f"line {line}: the dialogue has no turns with text in them")
        if len(self.turns) > MAX_TURNS:
            raise UserError(f"line {line}: the dialogue has {len(self.turns):,} turns; the limit is {MAX_TURNS:,}")
        if max(map(len, self.personas)) > MAX_PERSONA_LINES:
            raise UserError(f"line {line}: a persona has more than {MAX_PERSONA_LINES} lines")
        if max(map(len, self.turns + self.personas[0] + self.personas[1])) > MAX_TURN_CHARACTERS:
            raise UserError(f"line {line}: a turn or persona line has more than {MAX_TURN_CHARACTERS:,} characters")
        return self
