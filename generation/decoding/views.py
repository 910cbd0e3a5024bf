"""What the dialogue model reads before a turn. Each speaker has a view of their own, without the partner's persona."""

from random import Random

from evalsite.errors import UserError
from generation.decoding.models import Model
from generation.decoding.prompts import SOURCE_TOKENS, encode, encode_source, tidy
from generation.decoding.reader import Query
from generation.metrics.words import STOP_WORDS, words
from generation.recipes.schema import Recipe
from generation.recipes.transcript import about, my_cue, their_line

# Persona and history together. It bounds the cache, and holds about twenty turns of ordinary length.
VIEW_TOKENS = 512


class Views:
    def __init__(self, recipe: Recipe, model: Model) -> None:
        self.model, self.recipe = model, recipe
        self.tokenizer = model.vocabulary.tokenizer
        for control in recipe.controls:
            if not model.is_encoder_decoder or control not in self.tokenizer.get_added_vocab():
                raise UserError(f"{recipe.model} was not trained with the control token {control}.")
        room = model.positions - recipe.max_tokens
        if room < 32:
            raise UserError(f"{recipe.model} reads {model.positions} tokens, too few for turns of {recipe.max_tokens}.")
        self.prefixes: list[tuple[int, ...]] = []
        if not model.is_encoder_decoder:
            start = model.vocabulary.end if self.tokenizer.bos_token_id is None else self.tokenizer.bos_token_id
            self.prefixes = [(start, *encode(self.tokenizer, prompt)[-(room // 2) :]) for prompt in recipe.prompts]
        self.room = min(VIEW_TOKENS, room - max(map(len, self.prefixes), default=0))

    def query(self, dialogue: int, persona: list[str], history: list[str], seed: int) -> Query:
        speaker = len(history) % 2
        if not self.model.is_encoder_decoder:
            return Query((dialogue, speaker), self.prefixes[speaker], self._transcript(persona, history, seed))
        limit = min(SOURCE_TOKENS, self.model.positions, self.tokenizer.model_max_length)
        source = encode_source(self.tokenizer, persona, history, self.recipe.controls, limit)
        settings = self.model.network.generation_config
        start = [
            token for token in (settings.decoder_start_token_id, settings.forced_bos_token_id) if token is not None
        ]
        return Query((dialogue, speaker), tuple(source), start or [self.model.vocabulary.end])

    def _transcript(self, persona: list[str], history: list[str], seed: int) -> list[int]:
        persona = [tidy(line) for line in persona]
        thoughts = _thoughts(persona, history, seed) if self.recipe.reminders else {}
        head = encode(self.tokenizer, about(persona))[: self.room // 3]
        cue = encode(self.tokenizer, my_cue(thoughts.get(len(history))))[-(self.room // 4) :]
        # Dropping old turns means reading the rest again, so drop many at once and seldom. The count leaves out the
        # cue, whose length varies, to cut at the same place turn after turn.
        room = self.room - len(head) - self.room // 4
        lines: list[list[int]] = []
        for place, turn in enumerate(map(tidy, history)):
            mine = place % 2 == len(history) % 2
            line = f"{my_cue(thoughts.get(place))} {turn}" if mine else their_line(turn)
            lines.append(encode(self.tokenizer, line)[: room // 2])
            if sum(map(len, lines)) > room:
                while sum(map(len, lines)) > room // 2:
                    del lines[0]
        return [*head, *(token for line in lines for token in line), *cue]


def _thoughts(persona: list[str], history: list[str], seed: int) -> dict[int, str]:
    """The persona line that the speaker is reminded of before each of their turns, where there is one.

    A line comes to mind once: when the partner touches on it, or else when the speaker has just had a turn without.
    """
    unused = Random(seed).sample(persona, len(persona))
    thoughts: dict[int, str] = {}
    for place in range(len(history) % 2 or 2, len(history) + 1, 2):
        heard = _stems(history[place - 1])
        touched = [line for line in unused if heard & _stems(line)]
        if touched or (unused and place - 2 not in thoughts):
            thoughts[place] = (touched or unused)[0]
            unused.remove(thoughts[place])
    return thoughts


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:5] for word in words(text) if word not in STOP_WORDS | _VAGUE}


_VAGUE = {"like", "love", "enjoy", "favorite", "really", "time", "go", "get", "one", "good", "day", "lot"}
