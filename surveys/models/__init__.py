from surveys.models.annotators import Annotator, Arrival, Invitation, Judgment, Response, Viewing
from surveys.models.items import Item, Slot
from surveys.models.studies import Change, Study, System

__all__ = [
    "Annotator",
    "Arrival",
    "Change",
    "Invitation",
    "Item",
    "Judgment",
    "Response",
    "Slot",
    "Study",
    "System",
    "Viewing",
]
