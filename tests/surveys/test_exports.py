import csv
import io
import json

import pytest

from generation import personachat
from surveys import exports
from tests.helpers import Bot, make_corpus, make_study

pytestmark = pytest.mark.django_db
REASONS = ['commas, "quotes"\nand lines', "=1+1", "+1", "-1", "@SUM(A1)"]


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_reasons_survive_a_csv_reader_inert_and_are_exact_in_jsonl():
    study = make_study(pairs=5, questions=[{"text": "=Which?", "reason": True}])
    bot = Bot(study).consent()
    for reason in REASONS:
        bot.answer(r0=reason)
    table = rows("".join(exports.export(study, "csv")))
    assert [row["reason"] for row in table] == [REASONS[0], *("'" + reason for reason in REASONS[1:])]
    assert table[0]["question"] == "'=Which?"
    assert [json.loads(line)["reason"] for line in exports.export(study, "jsonl")] == REASONS


def test_jsonl_holds_what_was_shown_and_the_raw_text():
    make_corpus("alpha", 1, lambda n: ["opening 0", "Hello, World.", "Bye.", "Cut off."])
    study = make_study(pairs=1)
    bot = Bot(study).consent()
    sides = bot.sides
    bot.answer()
    row = json.loads(next(exports.export(study, "jsonl")))
    assert [row["shown_a"]["turns"], row["shown_b"]["turns"]] == sides
    side = "a" if row["system_a"] == "alpha" else "b"
    assert row[f"raw_{side}"] == ["opening 0", "Hello, World.", "Bye.", "Cut off."]
    assert (row[f"dialogue_{side}"], row[f"words_{side}"]) == ("alpha/1", 5)


def test_the_sample_is_marked_in_every_row():
    personachat.load_sample()
    study = make_study(corpora=["alpha", "sample"], pairing="position")
    Bot(study).consent().answer()
    assert [(row["sample"], row["simulated"]) for row in rows("".join(exports.export(study, "csv")))] == [
        ("true", "false")
    ]


def test_only_admins_download_and_only_one_file_has_panel_ids(admin_client, researcher_client):
    study = make_study(recruiting={"entry": "prolific"})
    Bot(study, "?PROLIFIC_PID=pid42").consent().answer()
    base = f"/studies/{study.pk}/"
    for name in ("judgments.csv", "judgments.jsonl", "payments.csv"):
        assert researcher_client.get(base + name).status_code == 403
        content = admin_client.get(base + name).getvalue()
        assert b"annotator-1" in content
        assert (b"pid42" in content) == (name == "payments.csv")
    assert b"pid42" in admin_client.get(base + "annotators/").content
    assert b"pid42" not in researcher_client.get(base + "annotators/").content
    for page in ("/admin/surveys/study/", f"/admin/surveys/study/{study.pk}/change/"):
        assert f'href="{base}judgments.csv"' in admin_client.get(page).content.decode()
