"""Template tags for what every annotator's page draws, which in the template language would be most of its cost."""

from collections.abc import Iterable
from functools import cache
from html import escape

from django.template import Library
from django.templatetags import static as django_static
from django.utils.safestring import SafeString

register = Library()
register.simple_tag(cache(django_static.static), name="static")


@register.filter
def turn_items(turns: Iterable[str]) -> SafeString:
    return SafeString(
        "".join(
            f'<li><span class="unseen">Speaker {place % 2 + 1}: </span><p dir="auto">{escape(turn)}</p></li>'
            for place, turn in enumerate(turns)
        )
    )
