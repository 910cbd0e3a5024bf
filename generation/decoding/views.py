"""What the dialogue model reads before a turn. Each speaker has a view of their own, without the partner's persona."""

from evalsite.errors import UserError
from generation.decoding.models import Model
from generation.decoding.prompts import SOURCE_TOKENS, encode, encode_source, tidy
from generation.decoding.reader import Query
from generation.recipes.schema import Recipe
from generation.recipes.transcript import LABELS, about

# Persona and history together. It bounds the cache, and holds about twenty turns of ordinary length.
VIEW_TOKENS = 512


class Views:
    def __init__(self, recipe: Recipe, model: Model) -> None:
        self.model, self.controls = model, recipe.controls
        self.tokenizer = model.vocabulary.tokenizer
        for control in recipe.controls:
            if not model.is_encoder_decoder or control not in self.tokenizer.get_vocab():
                raise UserError(f"{recipe.model} was not trained with the control token {control}.")
        room = model.positions - recipe.max_tokens
        if room < 32:
            raise UserError(f"{recipe.model} reads {model.positions} tokens, too few for turns of {recipe.max_tokens}.")
        self.prefixes: list[tuple[int, ...]] = []
        if not model.is_encoder_decoder:
            start = model.vocabulary.end if self.tokenizer.bos_token_id is None else self.tokenizer.bos_token_id
            self.prefixes = [(start, *encode(self.tokenizer, prompt)[-(room // 2) :]) for prompt in recipe.prompts]
        self.room = min(VIEW_TOKENS, room - max(map(len, self.prefixes), default=0))

    def query(self, dialogue: int, persona: list[str], history: list[str]) -> Query:
        speaker = len(history) % 2
        if not self.model.is_encoder_decoder:
            return Query((dialogue, speaker), self.prefixes[speaker], self._transcript(persona, history))
        limit = min(SOURCE_TOKENS, self.model.positions, self.tokenizer.model_max_length)
        source = encode_source(self.tokenizer, persona, history, self.controls, limit)
        settings = self.model.network.generation_config
        start = [
            token for token in (settings.decoder_start_token_id, settings.forced_bos_token_id) if token is not None
        ]
        return Query((dialogue, speaker), tuple(source), start or [self.model.vocabulary.end])

    def _transcript(self, persona: list[str], history: list[str]) -> list[int]:
        head = encode(self.tokenizer, about(map(tidy, persona)))[: self.room // 3]
        cue = encode(self.tokenizer, f"\n{LABELS[0]}:")
        room = self.room - len(head) - len(cue)
        lines: list[list[int]] = []
        for place, turn in enumerate(history):
            label = LABELS[(len(history) - place) % 2]
            lines.append(encode(self.tokenizer, f"\n{label}: {tidy(turn)}")[: room // 2])
            # Dropping old turns means reading the rest again, so drop many at once and seldom.
            if sum(map(len, lines)) > room:
                while sum(map(len, lines)) > room // 2:
                    del lines[0]
        return [*head, *(token for line in lines for token in line), *cue]
