"""A study in other tools' formats. Each holds the texts as they were shown, since those are what was judged."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any

from django.db.models import QuerySet

from surveys.design import Design
from surveys.exports.rows import full_rows, judgments
from surveys.models import Item, Study

WINNERS = {"a": "model_a", "b": "model_b", "tie": "tie"}


def counted(study: Study, question: int) -> QuerySet[Any]:
    return judgments(study).filter(question=question, **{"status": "counted"})


def battles(study: Study, question: int) -> Iterator[dict[str, Any]]:
    """As FastChat cleans them: `model_a` was shown first."""
    for row in full_rows(study, counted(study, question), texts=True):
        a, b = (_messages(side["turns"], _judged(study.design, side)) for side in (row["shown_a"], row["shown_b"]))
        yield {
            "question_id": row["item"],
            "model_a": row["system_a"],
            "model_b": row["system_b"],
            "winner": WINNERS[row["choice"]],
            "judge": row["annotator"],
            "conversation_a": a,
            "conversation_b": b,
            "turn": sum(message["role"] == "assistant" for message in a),
            "anony": True,
            "language": "unknown",
            "tstamp": datetime.fromisoformat(row["created_at"]).timestamp(),
            **{name: row[name] for name in ("question", "source", "simulated", "sample")},
        }


def preferences(study: Study, question: int, note: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    """TRL's conversational format. The prompt is what the two dialogues share: personas, and opening turns."""
    ties = unrelated = 0
    for row in full_rows(study, counted(study, question), texts=True):
        if row["choice"] == "tie":
            ties += 1
            continue
        won, lost = "ab" if row["choice"] == "a" else "ba"
        chosen, rejected = row[f"shown_{won}"]["turns"], row[f"shown_{lost}"]["turns"]
        shared = len(list(takewhile(lambda turns: turns[0] == turns[1], zip(chosen, rejected, strict=False))))
        assistant = _judged(study.design, row[f"shown_{won}"]) if study.design.speaker else shared % 2
        persona = row["personas_a"][assistant] if row["personas_a"] == row["personas_b"] else []
        # A prompt ends with the user's turn.
        shared -= shared > 0 and shared % 2 != assistant
        if chosen == rejected or not (shared or persona):
            unrelated += 1
            continue
        system = [{"role": "system", "content": "\n".join(persona)}] if persona else []
        yield {
            "prompt": system + _messages(chosen, assistant)[:shared],
            "chosen": _messages(chosen, assistant)[shared:],
            "rejected": _messages(rejected, assistant)[shared:],
            "chosen_system": row[f"system_{won}"],
            "rejected_system": row[f"system_{lost}"],
            **{name: row[name] for name in ("annotator", "item", "question", "simulated", "sample")},
        }
    note(f"Left out: ties, {ties:,}; judgments of pairs that are identical or share no prompt, {unrelated:,}.")


def pairings(study: Study) -> Iterator[dict[str, Any]]:
    """ACUTE-Eval's pairs. Practice pairs become its onboarding."""
    items = study.items.filter(kind__in=[Item.Kind.PRACTICE, Item.Kind.PAIR]).order_by("-kind", "number")
    for item in items.iterator(500):
        systems, onboarding = [item.system_1, item.system_2], item.kind == Item.Kind.PRACTICE
        ids = [str(pk or f"{item}-{side}") for side, pk in enumerate((item.dialogue_1_id, item.dialogue_2_id), 1)]
        dialogues = []
        for system, side in zip(systems, item.sides, strict=True):
            # ParlAI needs different names for the two speakers, even where one model wrote both.
            speakers = [f"{system} partner"] * 2
            speakers[_judged(study.design, side)] = system
            said = [{"id": speakers[index % 2], "text": turn} for index, turn in enumerate(side["turns"])]
            dialogues.append({"speakers": speakers, "dialogue": said})
        yield {
            "is_onboarding": onboarding,
            "speakers_to_eval": systems,
            "dialogue_ids": ids,
            "dialogue_dicts": dialogues,
            **({"correct_answer": systems[0]} if onboarding else {}),
            "item": str(item),
            "both_speakers": not study.design.speaker,
            "simulated": study.simulated,
            "sample": study.sample,
        }


def _judged(design: Design, side: dict[str, Any]) -> int:
    """0 or 1: the speaker who was highlighted, or else the one who speaks last."""
    speaker = side.get("speaker", design.speaker)
    return speaker - 1 if speaker else (len(side["turns"]) - 1) % 2


def _messages(turns: list[str], assistant: int) -> list[dict[str, str]]:
    return [{"role": "assistant" if i % 2 == assistant else "user", "content": turn} for i, turn in enumerate(turns)]
