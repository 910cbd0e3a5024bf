import io

import pytest

from surveys.analysis.analyze import analyze
from surveys.analysis.readers import read_judgments
from surveys.analysis.record import Record


@pytest.fixture
def table():
    """Judgments from rows of annotator, item, system_a, system_b, choice and any further columns."""

    def build(rows, *more):
        header = ("annotator", "item", "system_a", "system_b", "choice", *more)
        text = "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])
        return read_judgments(io.BytesIO(text.encode()))[0]

    return build


@pytest.fixture
def analysed(table):
    return lambda rows, *more, **record: analyze(table(rows, *more), Record(**record))
