"""One small file in each format that Evalsite reads, and ways to damage them."""

import io
import json
import random
import zipfile

from openpyxl import Workbook


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(*sheets):
    book, buffer = Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def as_file(content):
    return io.BytesIO(content if isinstance(content, bytes) else content.encode())


def pairing(one, two, replies=("one", "two"), first=(False, False), **more):
    """An ACUTE-Eval pairing. `first` says whether each system opens its dialogue."""
    dialogues = []
    for system, reply, opens in zip((one, two), replies, first, strict=True):
        said = [{"id": "human", "text": f"hi {reply}"}, {"id": system, "text": f"{reply} it is, then"}]
        dialogues.append({"speakers": [system, "human"], "dialogue": said[::-1] if opens else said})
    return {"is_onboarding": False, "speakers_to_eval": [one, two], "dialogue_dicts": dialogues} | more


TURNS = ["hi, you", "hello", "how are you ?", "fine"]
STEPS = [{"history": TURNS[:1], "candidates": ["no", TURNS[1]]}, {"history": TURNS[:3], "candidates": ["no", TURNS[3]]}]
MESSAGES = [{"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(TURNS)]
TURN_ROWS = [["dialogue", "turn", "speaker", "text"], *([7, n, "AB"[n % 2], turn] for n, turn in enumerate(TURNS))]
# The same dialogue in every one of them.
DIALOGUES = {
    "parlai.txt": "1 your persona: i row.\n2 hi, you\thello\n3 how are you ?\tfine\n",
    "own.jsonl": jsonl({"personas": [[], ["i row."]], "turns": TURNS}),
    "hub.json": json.dumps({"train": [{"personality": ["i row."], "utterances": STEPS}], "valid": []}, indent=1),
    "flat.jsonl": jsonl(*({"personality": ["i row."], "conv_id": 0, **step} for step in STEPS[::-1])),
    "kaggle.csv": ',Persona,chat\n0, i row.,"' + "\n".join(TURNS) + '\n"\n',
    "messages.jsonl": jsonl({"messages": [{"role": "system", "content": "Be brief."}, *MESSAGES]}),
    "listed.csv": f'id,turns\n1,"{TURNS}"\n',
    "labelled.csv": 'dialogue\n"' + "\n".join(f"{'AB'[n % 2]}: {turn}" for n, turn in enumerate(TURNS)) + '"\n',
    "columns.tsv": "Turn 1\tTurn 2\tTurn 3\tTurn 4\tTurn 5\n" + "\t".join(TURNS) + "\t\n",
    "turns.csv": "".join(";".join(map(str, row)) + "\n" for row in TURN_ROWS),
    "turns.xlsx": workbook([["Notes"]], [["Our dialogues"], [], *TURN_ROWS]),
}
PAIRS = {
    "wide.csv": 'id,prompt,small,large\n1,"Hi, you",Hey,Hello there\n2,Name a fruit,Pea,"Apple,\nor pear"\n',
    "long.jsonl": jsonl({"input": "Hi", "system_a": "x", "system_b": "y", "output_a": "Hey", "output_b": "Hello"}),
    "outputs.csv": "prompt,model,output\nHi,x,Hey\nHi,y,Hello\nBye,x,Ta\n",
    "acute.jsonl": jsonl(pairing("x", "y", is_onboarding=True, correct_answer="y"), pairing("x", "y")),
}
OTHERS = {
    "judgments.csv": "annotator,item,system_a,system_b,choice\nann,1,gen,real,a\nbo,1,real,gen,b\ncy,2,gen,real,tie\n",
    "arena.json": json.dumps([{"model_a": "x", "model_b": "y", "winner": "tie", "judge": "j", "conversation_a": []}]),
    "study.toml": 'name = "s"\ncorpora = ["a", "b"]\nseed = 1\n[[questions]]\ntext = "Q?"\n[plan]\nalpha = 0.05\n',
    "style.csv": 'id,text\n1,"Arr, matey."\n2,Aye.\n',
    "meanings.csv": 'mr,ref,personality\n"name[Aromi], food[Thai]",Aromi serves Thai food.,EXTRAVERT\n',
}
PIECES = [
    *(
        b'"',
        b",",
        b";",
        b"\t",
        b"\n",
        b"\r",
        b"\0",
        b"[",
        b"]",
        b"{",
        b"}",
        b":",
        b"'",
        b"\\",
        b" ",
        b"\xff",
        b"=",
        b"1",
    ),
    *(b"null", b"[]", b"{}", b"true", b"NaN", b"1e999", b"-1", b"9" * 5_000, b"[" * 3_000, b"\\ud800", b"\\u0000"),
    *("\u2028".encode(), "²".encode(), "٣".encode(), b"_x0000_", b"_xD800_", b"__SILENCE__", b"system", b"persona"),
]
VALUES = [None, True, 0, -1.5, "", " ", "\0", "\ud800", [], {}, [[]], [None], [{}], ["a", 1], {"a": []}, "x" * 30_000]


def damaged(content, chance: random.Random):
    """Changed in its bytes, in the values of its JSON, or inside one part of its archive."""
    content = as_file(content).read()
    if content[:2] == b"PK" and chance.random() < 0.8:
        buffer = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
            target = chance.choice([name for name in old.namelist() if "sheet" in name or "book" in name])
            for name in old.namelist():
                new.writestr(name, damaged(old.read(name), chance) if name == target else old.read(name))
        return buffer.getvalue()
    if content[:1] in b"[{" and chance.random() < 0.5:
        texts = content.splitlines() if content.endswith(b"}\n") else [content]
        return jsonl(*(_with_other_value(json.loads(text), chance) for text in texts)).encode()
    for _ in range(chance.randint(1, 3)):
        at, elsewhere = chance.randrange(len(content) + 1), chance.randrange(len(content) + 1)
        piece = chance.choice([b"", chance.choice(PIECES), content[elsewhere : elsewhere + chance.randrange(30)]])
        content = content[:at] + piece + content[at + chance.choice([0, 0, 1, 5, 20, 10**6]) :]
    return content


def _with_other_value(value, chance):
    if not (value and isinstance(value, list | dict)) or chance.random() < 0.15:
        return chance.choice(VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = _with_other_value(value[key], chance)
    return value
