"""The plain-text layout in which causal models read dialogues and example lines. It needs no chat template."""

from collections.abc import Iterable, Sequence

# The speaker whose view it is, and their partner.
LABELS = ("Me", "Them")


def about(persona: Iterable[str]) -> str:
    return " ".join(["About me:", *persona])


def example_chat(persona: Sequence[str], turns: Sequence[str]) -> str:
    """The partner opens."""
    return "\n".join([about(persona), *(f"{LABELS[1 - place % 2]}: {turn}" for place, turn in enumerate(turns))])


def example_list(lines: Iterable[str]) -> str:
    """Ends where the next line would begin."""
    return "".join(f"- {line}\n" for line in lines) + "-"
