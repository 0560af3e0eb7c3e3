"""`whyscan concepts` with its defaults and an empty cache, and retrieval on a corpus and on ten times that corpus.

DATA holds `brain`, `pneumonia` and `corpus`. Each quotation is looked up in the corpus by this script's own code.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import yaml
from measure import hardware, python, row, whyscan

FINDINGS = ("consolidation", "pleural effusion", "edema", "mass", "enhancement", "calcification", "cyst", "nodule")
TOPICS = (("pneumonia", "chest X-ray"), ("glioma", "brain MRI"), ("pituitary", "brain MRI"))


def concepts(data: Path, name: str, output: Path, records: dict[str, str]) -> None:
    runs = [whyscan("concepts", data / name, "--corpus", data / "corpus", "-o", output, "--force") for _ in range(2)]
    print(f"{name}: {runs[0].seconds:.0f} s in {runs[0].gigabytes:.1f} GB, and again in {runs[1].seconds:.1f} s")
    listed = yaml.safe_load(output.read_text("utf-8"))
    cited = [passage for concept in listed for passage in concept["passages"]]
    real = sum(passage["quotation"] in records[passage["source"].partition(", ")[2]] for passage in cited)
    print(f"{real} of {len(cited)} quotations are in their source")
    for label in sorted({label for concept in listed for label in concept["classes"]}):
        own = [concept for concept in listed if label in concept["classes"]]
        named = [concept["name"] for concept in own if any(one.get("about") == label for one in concept["passages"])]
        row(label, ", ".join(named), ", ".join(concept["name"] for concept in own if concept["name"] not in named))


def retrieve(corpus: Path) -> None:
    from whyscan.knowledge.literature.corpus import Corpus
    from whyscan.knowledge.literature.dense import Dense
    from whyscan.knowledge.literature.index import Index
    from whyscan.knowledge.literature.retrieval import Library, Topic
    from whyscan.settings import DEFAULT_RETRIEVER

    dense = Dense(DEFAULT_RETRIEVER)
    dense.nearness("to load it", [("before", "the clock starts")])
    times = [time.perf_counter()]
    library = Library([Index.open(Corpus.at(corpus))], dense)
    times.append(time.perf_counter())
    for topic in TOPICS:
        for finding in FINDINGS:
            library.evidence(Topic(*topic), finding)
    print(json.dumps([times[1] - times[0], time.perf_counter() - times[1]]))


def growth(records: list[dict[str, str]], folder: Path) -> None:
    row("Documents", "Indexing, s", f"{len(TOPICS) * len(FINDINGS)} searches, s", "Peak GB")
    for copies in (1, 10):
        (corpus := folder / f"corpus-{copies}").mkdir()
        for copy in range(copies):  # no sentence is the same in two copies, so none is found in the cache
            marked = (
                record | {"content": record["content"].replace(".", f" v{copy}.") + f" v{copy}"} for record in records
            )
            (corpus / f"{copy}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in marked))
        os.environ["WHYSCAN_CACHE"] = str(folder / f"cache-{copies}")
        run = python(__file__, corpus, "--retrieve")
        row(f"{copies * len(records):,}", *(f"{seconds:.1f}" for seconds in run.json), f"{run.gigabytes:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--retrieve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.retrieve:
        return retrieve(arguments.data)
    print(hardware())
    records = [json.loads(line) for file in sorted(arguments.data.glob("corpus/*.jsonl")) for line in file.open("rb")]
    with tempfile.TemporaryDirectory() as work:
        growth(records, Path(work))
        os.environ["WHYSCAN_CACHE"] = str(Path(work, "cache"))
        for name in ("pneumonia", "brain"):
            concepts(arguments.data, name, Path(work, "concepts.yaml"), {one["id"]: one["content"] for one in records})
    return None


if __name__ == "__main__":
    main()
