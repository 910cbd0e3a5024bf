"""Turning a design into the items that annotators will see. Nothing here is stored."""

from dataclasses import dataclass
from typing import Any

from evalsite.errors import UserError
from generation.models import Corpus
from surveys import pairing, presets, typography
from surveys.design import Design
from surveys.models import Item
from surveys.pairing import Candidate, Pair

MAX_SLOTS = 2_000_000
HABIT_SAMPLE = 500
# What the normaliser removes. Other habits stay, and the check before launch lists them.
NORMALISED_HABITS = {"capital letters", "a space before punctuation", "curly quote marks", "a closing full stop"}


@dataclass(frozen=True)
class Materials:
    design: Design  # With its automatic settings decided.
    corpora: list[Corpus]
    dialogues: dict[str, list[Candidate]]
    pairs: list[Pair]
    items: list[Item]  # One for each of the pairs, in order.
    checks: list[Item]


def prepare(design: Design) -> Materials:
    corpora = [Corpus.named(name) for name in design.corpora]
    dialogues = {corpus.name: pairing.load(corpus) for corpus in corpora}
    pairs = pairing.pair_up(design, dialogues)
    require_within_limit(len(pairs) * design.judgments_per_pair)
    design = _decide_typography(design, corpora, pairs)
    items = [
        _item(
            design,
            [_side(design, dialogue, pair.length) for dialogue in (pair.first, pair.second)],
            number=number,
            comparison=pair.comparison,
            source=source,
            system_1=pair.first.corpus,
            system_2=pair.second.corpus,
            dialogue_1_id=pair.first.pk,
            dialogue_2_id=pair.second.pk,
            key_1=pair.first.key,
            key_2=pair.second.key,
        )
        for number, (pair, source) in enumerate(zip(pairs, pairing.source_labels(pairs), strict=True), 1)
    ]
    return Materials(design, corpora, dialogues, pairs, items, _checks(design, items))


def require_within_limit(slots: int) -> None:
    if slots > MAX_SLOTS:
        raise UserError(f"That makes {slots:,} slots; the limit is {MAX_SLOTS:,}. Use fewer pairs or judgments.")


def own_turns(sides: list[list[str]]) -> list[list[str]]:
    """Each side without an opening that both share, which says nothing about either."""
    shared = typography.normalise(sides[0][0]) == typography.normalise(sides[1][0])
    return [turns[shared:] for turns in sides]


def _decide_typography(design: Design, corpora: list[Corpus], pairs: list[Pair]) -> Design:
    habits: set[str] = set()
    for comparison in range(len(design.comparisons)):
        some = [pair for pair in pairs if pair.comparison == comparison][:HABIT_SAMPLE]
        habits |= typography.gaps(
            [turn for pair in some for turn in pair.first.turns], [turn for pair in some for turn in pair.second.turns]
        ).keys()
    telling = [corpus.name for corpus in corpora if corpus.origin != Corpus.Origin.UPLOAD or corpus.sample]
    if telling and design.normalise is False:
        raise UserError(f"normalise cannot be off: the typography of {telling[0]!r} would give it away.")
    spell_out = design.spell_out_contractions
    normalise = (
        bool(telling or habits & NORMALISED_HABITS or spell_out) if design.normalise is None else design.normalise
    )
    if spell_out and not normalise:
        raise UserError("spell_out_contractions needs normalise.")
    if spell_out is None:
        # The first release of Persona-Chat spells every contraction out, and no model does.
        spell_out = normalise and "contractions" in habits
    return design.changed(normalise=normalise, spell_out_contractions=spell_out)


def _side(design: Design, dialogue: Candidate, length: int) -> dict[str, Any]:
    personas = dialogue.personas if design.show_personas else [[], []]
    already_done = design.normalise and not design.spell_out_contractions
    return {
        "personas": [_styled(design, lines) for lines in personas],
        "turns": dialogue.normalised[:length] if already_done else _styled(design, dialogue.turns[:length]),
    }


def _styled(design: Design, lines: list[str]) -> list[str]:
    if not design.normalise:
        return lines
    return [typography.normalise(line, spell_out=bool(design.spell_out_contractions)) for line in lines]


def _item(design: Design, sides: list[dict[str, Any]], **fields: Any) -> Item:
    judged = slice(design.speaker - 1, None, 2) if design.speaker else slice(None)
    words = [sum(len(turn.split()) for turn in side["turns"][judged]) for side in sides]
    return Item(sides=sides, words_1=words[0], words_2=words[1], **fields)


def _checks(design: Design, items: list[Item]) -> list[Item]:
    """Practice, gold and attention items. Side 1 is the right answer."""
    attention = presets.ATTENTION_PAIRS[: design.attention_checks]
    if len(items[0].sides[0]["turns"]) == 1:
        attention = [([presets.ATTENTION_INSTRUCTION], other[1:2]) for _, other in attention]
    else:
        # In the mouth of the speaker being judged, whose turns annotators are told to read.
        at = 2 if design.speaker == 1 else 3
        attention = [([*own[:at], presets.ATTENTION_INSTRUCTION, *own[at:]], other) for own, other in attention]
    kinds = {
        Item.Kind.PRACTICE: [(pair.better, pair.worse) for pair in design.practice],
        Item.Kind.GOLD: [(pair.better, pair.worse) for pair in design.gold],
        Item.Kind.ATTENTION: attention,
    }
    return [
        _item(
            design,
            [{"personas": [[], []], "turns": _styled(design, turns)} for turns in pair],
            kind=kind,
            number=number,
            system_1="right answer",
            system_2="wrong answer",
        )
        for kind, pairs in kinds.items()
        for number, pair in enumerate(pairs, 1)
    ]
