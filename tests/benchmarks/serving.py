"""Answers stored and next pairs delivered each second, beside Potato on the same pairs in the same run.

python -m tests.benchmarks.serving [--potato PATH_TO_ITS_COMMAND] [--postgres URL]
Potato is no dependency: `pip install potato-annotation` into an environment of its own.
"""

import argparse
import http.client
import json
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from surveys.visitor import HIDDEN_FIELD
from tests.benchmarks.sizes import write_dialogues
from tests.installation import Site, listening, new_database, wait_for

PAIRS, QUOTA, CAP = 2_000, 3, 1_000
SECONDS = 8


class Client:
    """The HTTP calls that a tool's page makes, with no time to think."""

    may_fail = False

    def __init__(self, port):
        self.connection, self.cookies, self.page = http.client.HTTPConnection("127.0.0.1", port), {}, ""

    def call(self, path, form=None, data=None):
        kind = "application/json" if data else "application/x-www-form-urlencoded"
        body = json.dumps(data) if data else form and urlencode(form)
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"Content-Type": kind, "Cookie": cookies, "X-Requested-With": "fetch"}
        self.connection.request("POST" if body else "GET", path, body, headers)
        response = self.connection.getresponse()
        self.page = response.read().decode()
        if response.status >= 500 and self.may_fail:
            print(f"{path} answered {response.status}; loading the page again", file=sys.stderr)
            return self.call(path)
        assert response.status < 400, self.page
        self.cookies |= (line.split(";")[0].split("=", 1) for line in response.headers.get_all("Set-Cookie", []))
        location = response.headers["Location"]
        return location and self.call(urlsplit(location).path)


class Ours(Client):
    def enter(self, path, _number):
        self.path = path
        self.call(path)
        self.call(path, dict(HIDDEN_FIELD.findall(self.page)) | {"consent": "yes"})

    def cycle(self):
        if token := re.search(r'name="viewing" value="(\w+)"', self.page):
            self.call(self.path, {"viewing": token[1], "q0": "a"})
        return token


class Potato(Client):
    may_fail = True  # Such a cycle still counts for it.

    def enter(self, _path, number):
        self.call("/auth", {"email": f"annotator{number}"})
        self.call("/annotate")

    def cycle(self):
        if item := re.search(r'id="instance_id"[^>]*value="(\w+)"', self.page):
            answer = {"instance_id": item[1], "annotations": {"better:selection": "A"}, "span_annotations": []}
            self.call("/updateinstance", data=answer)
            assert json.loads(self.page)["status"] == "success", self.page
            self.call("/annotate", data={"action": "next_instance", "instance_id": item[1]})
        return item


def start_ours(site):
    for name in ("one", "two"):
        site.run("import_dialogues", name, "--corpus", name)
    design = f"judgments_per_pair = {QUOTA}\npairs_per_annotator = {CAP}\n"
    (site.folder / "s.toml").write_text(f'name = "s"\ncorpora = ["one", "two"]\nquestions = ["Q?"]\n{design}')
    path = urlsplit(site.run("create_study", "s.toml", "--launch").splitlines()[-1]).path
    site.serve()
    return path


def start_potato(site):
    sides = [(site.folder / name).read_text().splitlines() for name in ("one", "two")]
    with (site.folder / "pairs.jsonl").open("w") as file:
        for number, pair in enumerate(zip(*sides, strict=True)):
            print(
                json.dumps({"id": f"p{number}", "text": ["\n".join(json.loads(side)["turns"]) for side in pair]}),
                file=file,
            )
    scheme = {"annotation_type": "pairwise", "name": "better", "description": "Q?", "items_key": "text"}
    config = {
        "annotation_task_name": "s",
        "task_dir": ".",
        "output_annotation_dir": "output",
        "data_files": ["pairs.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "annotation_schemes": [scheme],
        "host": "127.0.0.1",
        "require_password": False,
        "user_config": {"allow_all_users": True},
        "num_annotators_per_item": QUOTA,
        # So that its first annotators are not assigned every pair at once.
        "max_annotations_per_user": PAIRS * QUOTA // 16,
        "annotation_telemetry": {"enabled": False},
    }
    (site.folder / "config.yaml").write_text(json.dumps(config))
    process = site.start("start", "config.yaml", "-p", site.port)
    wait_for(lambda: listening(site.port) or process.popen.poll() is not None)
    assert listening(site.port), process.output


def load(kind, site, path, annotators):
    clients = [kind(site.port) for _ in range(annotators)]
    for number, client in enumerate(clients):
        client.enter(path, number)
        client.connection.close()

    def work(client):
        times = []
        while (began := time.perf_counter()) < start + SECONDS and client.cycle():
            times.append(time.perf_counter() - began)
        return times

    start = time.perf_counter()
    with ThreadPoolExecutor(annotators) as pool:
        times = [seconds for some in pool.map(work, clients) for seconds in some]
    rate = len(times) / (time.perf_counter() - start)
    if kind is Ours:
        assert site.run("export_study", "s").count("counted") == len(times)
    return rate, statistics.quantiles(times, n=20)[-1]


def measure(kind, start, **options):
    figures = []
    for annotators in (1, 16):
        with tempfile.TemporaryDirectory() as folder, Site(Path(folder), **options) as site:
            for seed, name in enumerate(("one", "two")):
                write_dialogues(site.folder / name, PAIRS, seed)
            if server := options.get("DATABASE_URL"):
                with new_database(server) as site.environment["DATABASE_URL"]:
                    figures.append(load(kind, site, start(site), annotators))
            else:
                figures.append(load(kind, site, start(site), annotators))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--potato")
    parser.add_argument("--postgres")
    options = parser.parse_args()
    rows = {"Potato": measure(Potato, start_potato, program=[options.potato])} if options.potato else {}
    rows["Evalsite on SQLite"] = measure(Ours, start_ours)
    if options.postgres:
        rows["Evalsite on Postgres"] = measure(Ours, start_ours, DATABASE_URL=options.postgres)
    baseline = next(iter(rows.values()))[1][0]
    print("| | Cycles a second, 1 annotator | p95 | 16 annotators | p95 | Against the first row |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, figures in rows.items():
        cells = " | ".join(f"{rate:.0f} | {p95 * 1000:.0f} ms" for rate, p95 in figures)
        print(f"| {name} | {cells} | {figures[1][0] / baseline:.1f}x |")


if __name__ == "__main__":
    main()
