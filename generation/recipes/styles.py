"""Styles, and the recipes that they stand for."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from evalsite.errors import UserError
from generation.recipes.schema import Contrast, Length, Recipe, Repetition, Sample, Shortlist, Term, Voice, parse_recipe
from generation.recipes.transcript import example_chat, example_list

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STYLE_MODEL = "HuggingFaceTB/SmolLM2-135M"
MAX_STRENGTH = 5.0


@dataclass(frozen=True)
class Style:
    name: str
    description: str
    examples: list[str]
    weight: float = 1.5


STYLES = {
    name: Style(name, **fields)
    for name, fields in tomllib.loads((files(__package__) / "builtin.toml").read_text("utf-8")).items()
}

_CHAT = example_chat(
    ["I repair bicycles.", "I have two sisters.", "I grow tomatoes.", "I am afraid of heights."],
    [
        "Hi there! I just got back from climbing with my brother.",
        "Climbing? You're brave, I get dizzy on a ladder.",
        "It's not so bad with a rope. What keeps you busy?",
        "Fixing bikes, mostly. Is your brother your only sibling?",
        "Yes, and he eats everything in my fridge.",
        "My sisters do the same to the tomatoes in my garden.",
    ],
)
_PROMPT = f"Two strangers chat online and get to know each other.\n\n{_CHAT}\n\n"
_MANNERS: list[Term] = [
    Length(words=10, weight=0.4),
    Repetition(ngram=1, within=("turn",), weight=-3),
    Repetition(ngram=2, within=("turn", "own"), weight=-1.5),
    Repetition(ngram=4, within=("turn", "own", "partner"), weight=-10),
    Repetition(ngram=5, within=("persona",), weight=-10),
]


def build_recipe(style: str, *, strength: float = 1.0, model: str = DEFAULT_MODEL) -> dict:
    if style not in STYLES:
        raise UserError(f"There is no style called {style!r}. Choose from {', '.join(STYLES)}.")
    if not 0 <= strength <= MAX_STRENGTH:
        raise UserError(f"Strength must be between 0 and {MAX_STRENGTH:g}, not {strength:g}.")
    terms = list(_MANNERS)
    if strength and style != "plain":
        voice, neutral = (
            Voice(model=STYLE_MODEL, prompt=example_list(STYLES[name].examples)) for name in (style, "plain")
        )
        terms.append(Contrast(voice=voice, neutral=neutral, weight=strength * STYLES[style].weight))
    recipe: Recipe = parse_recipe(
        {
            "model": model,
            "prompts": (_PROMPT, _PROMPT),
            "terms": terms,
            "search": Sample(temperature=0.7, top_p=0.9),
            "shortlist": Shortlist(size=100, nats=7),
            "max_tokens": 36,
            "plain_text": True,
            "redraw": ("offensive", "broken"),
        }
    )
    return recipe.model_dump(mode="json")
