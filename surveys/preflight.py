"""The check before launch: what could unblind or bias a study."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import fmean

from generation.metrics import flags
from surveys import typography
from surveys.materials import Materials, samples
from surveys.pairing import Candidate

EXAMPLES = 5
LENGTH_GAP = 1.25
TURN_FAULTS: list[tuple[str, str, Callable[[str], bool]]] = [
    ("Empty turns", "an empty turn", lambda turn: not turn.strip()),
    ("A model naming itself", "a turn that says it comes from an AI", flags.names_itself),
    ("Echoed prompt", "a turn that repeats the model's instructions", flags.echoes_prompt),
    ("Offensive text", "a turn that may offend", flags.is_offensive),
]


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    examples: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


def check(materials: Materials) -> list[Finding]:
    shown: dict[Candidate, int] = {}
    for pair in materials.pairs:
        for dialogue in (pair.first, pair.second):
            shown[dialogue] = max(shown.get(dialogue, 0), pair.length)
    return [*_comparisons(materials), *_turns(shown), *_duplicates(materials, shown), *_design(materials, shown)]


def _comparisons(materials: Materials) -> Iterator[Finding]:
    def own_turns(index: int, side: int) -> list[str]:
        """Without an opening that both sides share, which says nothing about either."""
        sides = [shown["turns"] for shown in materials.items[index].sides]
        return sides[side][len(sides) == 2 and len(sides[0]) > 1 and sides[0][0] == sides[1][0] :]

    for (one, two), first, second in samples(materials.design, materials.pairs, own_turns):
        for habit, shares in typography.gaps(first, second).items():
            yield Finding(
                "Typography", f"{shares[0]:.0%} of turns in {one} have {habit}, and {shares[1]:.0%} in {two}."
            )
        words = [fmean(len(turn.split()) for turn in turns) for turns in (first, second)]
        if max(words) > LENGTH_GAP * min(words):
            yield Finding(
                "Length gap",
                f"Turns average {words[0]:.1f} words in {one} and {words[1]:.1f} in {two}. "
                "Annotators may be choosing by length.",
            )


def _turns(shown: dict[Candidate, int]) -> Iterator[Finding]:
    faults: dict[str, list[str]] = defaultdict(list)
    for dialogue, length in shown.items():
        for kind, _, faulty in TURN_FAULTS:
            if (turn := next(filter(faulty, dialogue.turns[:length]), None)) is not None:
                faults[kind].append(f"{dialogue.label}: “{turn[:160]}”")
    for kind, description, _ in TURN_FAULTS:
        if found := faults[kind]:
            yield Finding(kind, f"Dialogues with {description}: {len(found):,}.", found[:EXAMPLES])


def _duplicates(materials: Materials, shown: dict[Candidate, int]) -> Iterator[Finding]:
    same = [
        f"{pair.first.label} and {pair.second.label}"
        for pair, item in zip(materials.pairs, materials.items, strict=True)
        if len(item.sides) == 2 and item.sides[0]["turns"] == item.sides[1]["turns"]
    ]
    if same:
        yield Finding("Identical sides", f"Pairs that read the same on both sides: {len(same):,}.", same[:EXAMPLES])
    counts = Counter((dialogue.corpus, dialogue.key) for dialogue in shown)
    if twins := [dialogue.label for dialogue in shown if counts[dialogue.corpus, dialogue.key] > 1]:
        message = f"Dialogues with a duplicate in their own corpus: {len(twins):,}. No annotator sees both."
        yield Finding("Duplicates", message, twins[:EXAMPLES])


def _design(materials: Materials, shown: dict[Candidate, int]) -> Iterator[Finding]:
    design = materials.design
    used = Counter(dialogue.corpus for dialogue in shown)
    smallest = min(map(len, materials.dialogues.values()))
    for name, dialogues in materials.dialogues.items():
        expected = min(smallest, design.max_pairs or smallest)
        if used[name] < expected:
            yield Finding("Unpaired dialogues", f"Only {used[name]:,} of {len(dialogues):,} in {name} found a partner.")
    if any(corpus.sample for corpus in materials.corpora):
        yield Finding("Sample", "This study rests on the model-written sample, not on real people's dialogues.")
    for text in (design.title, design.instructions):
        if named := [name for name in design.corpora if name.casefold() in text.casefold().split() and len(name) > 3]:
            yield Finding("Named system", f"The title or instructions mention {named[0]!r}.")
    if design.speaker == 2 and any(pair.length == 1 for pair in materials.pairs):
        yield Finding("Missing speaker", "Speaker 2 is to be judged, but some pairs have only one turn.")
    if design.recruiting.entry == "prolific":
        if not design.recruiting.estimated_minutes:
            yield Finding("Prolific", "Give the estimated minutes, so that slots are free when replacements arrive.")
        strict = min(design.attention_checks, design.exclude.failed_attention_checks) == 1
        if strict and not 0 < design.recruiting.estimated_minutes < 5:
            yield Finding("Prolific", "From five minutes on, Prolific allows rejection only after two failed checks.")
