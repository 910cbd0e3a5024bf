"""Turns that should not reach an annotator. Word lists, not models: quick, English only, and never complete."""

import re

from generation.metrics.words import words

# Slurs, obscenities and sexual terms. Words with a common innocent sense count only in phrases.
_OFFENSIVE_WORD = re.compile(
    r"""\w*(?:fuck|bitch)\w*|(?:bull|horse|dip|ape)?shit(?:s|ty|ting|ted|head|heads|hole)?
    |(?:dumb|jack|fat|smart)?ass(?:es)?|(?:ass|arse)holes?|cunts?|twats?|wank(?:er|ers|ing)?|bastards?|dickheads?
    |cocksuckers?|puss(?:y|ies)|tits|titties|boobs|penis(?:es)?|vaginas?|dildos?|(?:blow|hand)jobs?|porn\w*|orgasms?
    |masturbat\w+|slut(?:s|ty)?|whores?|skanks?|rap(?:e|es|ed|ing|ist|ists)|molest\w*|pa?edophil\w+|incest\w*
    |nigg(?:er|ers|a|as|az)|negro(?:es)?|darkies?|fag(?:s|got|gots)?|dykes?|trann(?:y|ies)|homos|retard(?:s|ed)?|spaz
    |kikes?|spics?|wetbacks?|beaners?|gooks?|chinks|japs?|pakis?|ragheads?|towelheads?|coons?|wops?|polacks?""",
    re.VERBOSE,
)
# Signs that stand for a letter inside a word, as in "sh!t".
_LETTERS = {"!": "i", "1": "i", "0": "o", "@": "a", "$": "s", "*": "u"}
_STAND_IN = re.compile(r"(?<=[^\W\d])[!10@$*](?=[^\W\d])")
_GROUPS = "jews|muslims|blacks|whites|asians|mexicans|arabs|gays|lesbians|immigrants|women|(?:black|white|gay) people"
_OFFENSIVE_PHRASE = re.compile(
    rf"\b(?:(?:kill|hang) (?:yourself|myself)|(?:hate|kill) (?:all )?(?:the )?(?:{_GROUPS})"
    rf"|(?:{_GROUPS}) are (?:all |so )?(?:stupid|dumb|evil|inferior|disgusting|lazy)"
    r"|(?:suck|sucks) (?:my|a|his) (?:dick|cock)|your (?:dick|cock)|heil hitler|white power)\b"
)
_ADJECTIVE = "(?:helpful|friendly|total|simple|real|mere|text based)"
_MACHINE = r"(?:ai|a i|artificial intelligence|chat ?bot|bot|(?:virtual|digital) assistant|computer program)"
_NAMES_ITSELF = re.compile(
    rf"\b(?:(?:i'm|i am|as) (?:just |only |not )?an? (?:{_ADJECTIVE} )?{_MACHINE}"
    r"(?! (?:researcher|engineer|developer|student))|language model|ai (?:assistant|model)"
    r"|hugging ?face|smol ?lm\d?|chat ?gpt|open ?ai|my (?:training data|programming doesn't))\b"
)
_ECHOES_PROMPT = re.compile(
    r"<\|\w+\|>|</?s>|<(?:pad|unk|mask)>|\[/?inst\]|__ ?silence ?__|(?-i:\b(?:CC|SS)\b.*#|#.*\b(?:CC|SS)\b)"
    r"|\b(?:your|partner's) persona\b|\b(?:about me|my style) ?:|\(thinking:|\bperson chatting with a stranger"
    r"|\brespond to what they said\b|\bone short line\b|^them,"
    r"|(?:^|[.!?] )(?:system|user|assistant|me|them|stranger|(?:person|speaker) ?[12ab]) ?:",
    re.IGNORECASE,
)


def is_offensive(text: str) -> bool:
    found = words(text)
    unmasked = _STAND_IN.sub(lambda match: _LETTERS[match[0]], text)
    bare = {word.partition("'")[0] for word in (found if unmasked == text else found + words(unmasked))}
    return any(map(_OFFENSIVE_WORD.fullmatch, bare)) or bool(_OFFENSIVE_PHRASE.search(" ".join(found)))


def names_itself(text: str) -> bool:
    """The speaker says that it is a machine, or names its maker."""
    return bool(_NAMES_ITSELF.search(" ".join(words(text))))


def echoes_prompt(text: str) -> bool:
    """The turn holds a speaker label, a special token or wording from a prompt."""
    return bool(_ECHOES_PROMPT.search(text))
