"""The plain-text layout in which causal models read dialogues and example lines. It needs no chat template."""

from collections.abc import Iterable

INSTRUCTION = (
    "Two strangers chat online. Each of my lines responds to what they just said, and may work in a thought of mine "
    "in fresh words."
)


def about(persona: Iterable[str]) -> str:
    return " ".join(["About me:", *persona])


def their_line(text: str) -> str:
    return f"\nThem: {text}"


def my_cue(thought: str | None = None) -> str:
    return f"\nMe (thinking: {thought}):" if thought else "\nMe:"


def example_list(lines: Iterable[str]) -> str:
    """Ends where the next line would begin."""
    return "".join(f"- {line}\n" for line in lines) + "-"
