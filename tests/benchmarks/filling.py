"""Made-up dialogues and judgments, by the hundred thousand."""

import json
import random

from tests.installation import SAMPLE

# Annotators of ten pairs each. A viewing takes the id of its slot, and the number of pairs is a multiple of ten.
STATEMENTS = """
INSERT INTO surveys_annotator (id, study_id, number, token, outcome, created_at, consent_version,
        panel_id, panel_session, earlier_outcome, exclusion)
    SELECT rank / 10 + 1, study_id, rank / 10 + 1, 't' || rank, 'completed', CURRENT_TIMESTAMP, '1', '', '', '', ''
    FROM surveys_slot WHERE round < {rounds} AND rank % 10 = 0;
INSERT INTO surveys_viewing (id, annotator_id, item_id, flipped, position, expected_total, token, shown_at)
    SELECT id, rank / 10 + 1, item_id, flipped, rank % 10 + 1, 10, {token}, CURRENT_TIMESTAMP
    FROM surveys_slot WHERE round < {rounds};
INSERT INTO surveys_response (viewing_id, seconds, filled_slot, created_at)
    SELECT id, 5 + id * 7919 % 5503 / 100.0, TRUE, shown_at FROM surveys_viewing;
INSERT INTO surveys_judgment (response_id, question, choice, reason)
    SELECT id, 0, CASE WHEN token < '8' THEN 'a' ELSE 'b' END, '' FROM surveys_viewing;
UPDATE surveys_slot SET done = TRUE, viewing_id = id WHERE round < {rounds}"""
SEQUENCES = "".join(f";SELECT setval('surveys_{table}_id_seq', 10000000)" for table in ("annotator", "viewing"))


def write_dialogues(path, count, seed):
    """Twelve turns each. Equal positions share their opening, so that two files pair up."""
    turns = [turn for line in SAMPLE.read_text().splitlines() for turn in json.loads(line)["turns"]]
    rng = random.Random(seed)
    dialogues = (
        [f"hello number {n}", *(f"{turn} {rng.randrange(999)}" for turn in rng.sample(turns, 11))] for n in range(count)
    )
    path.write_text("".join(json.dumps({"turns": dialogue}) + "\n" for dialogue in dialogues))


def fill(site, rounds):
    """Fills the first rounds of the site's one study, straight in the database."""
    postgres = bool(site.environment.get("DATABASE_URL"))
    token = "left(md5(random()::text), 24)" if postgres else "lower(hex(randomblob(12)))"
    script = STATEMENTS.format(rounds=rounds, token=token) + SEQUENCES * postgres
    with site.database() as database:
        for statement in script.split(";"):
            database.cursor().execute(statement)
        database.commit()
        if postgres:  # As its own background work would have by then.
            database.autocommit = True
            database.cursor().execute("VACUUM ANALYZE")
            database.cursor().execute("CHECKPOINT")
