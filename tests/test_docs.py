"""The commands and Python examples of the README and the docs, as printed, with tiny models in the hub's place."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer
from dicoms import dicom, put, write_export, write_series
from PIL import Image
from tiny import scan, write_classes, write_questions, write_table

from whyscan.cli.main import app
from whyscan.encoders import download
from whyscan.learn.loop import Schedule

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
# These need a service or minutes of their own. Their options are checked here, and other tests run them.
ELSEWHERE = re.compile(r"whyscan (demo|serve|concepts)|--ray|--preset paper|^accelerate")
NOT_WHYSCAN = ("make", "pip", "curl", "hf")


@pytest.fixture(scope="module")
def files(tmp_path_factory, siglip, bert):
    """All that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    paths = write_classes(folder / "scans" / "train", {"red": 16, "blue": 16})
    write_classes(folder / "scans" / "val", {"red": 2, "blue": 2}, seed=1)
    for name in ("new-scans", "other-hospital", "images"):
        write_classes(folder / name, {"red": 3, "blue": 3}, seed=2)
    put(folder / "scan.dcm", dicom(scan(0)))
    write_series(folder / "study", np.zeros((40, 8, 8)), SeriesDescription="arterial")
    _, sheet = write_export(folder, patients=6, description="arterial")
    shutil.copy(sheet, folder / "audit.xlsx")
    rows = [(path.relative_to(folder), path.parent.name, ("yes", "no")[n % 2]) for n, path in enumerate(paths)]
    write_table(folder / "labels.csv", [("image", "label", "effusion"), *rows])
    write_table(folder / "ticks.csv", [("image", "pleural effusion"), *(row[::2] for row in rows)])
    write_table(
        folder / "labels.xlsx", [("image", "label"), *((f"{c}/{n}.png", c) for c in ("red", "blue") for n in (0, 1))]
    )
    write_questions(folder)
    shutil.copytree(siglip, folder / "siglip")
    shutil.copytree(bert, folder / "minilm")
    for name in ("new-questions.csv", "other-hospital.csv"):
        shutil.copy(folder / "questions.csv", folder / name)
    (folder / "findings.yaml").write_text("- name: pleural effusion")
    (folder / "centres.py").write_text(
        re.search(r"# centres.py\n.*?(?=```)", (ROOT / "docs/python.md").read_text("utf-8"), re.S)[0]
    )
    return folder


@pytest.fixture
def desk(files, tmp_path, monkeypatch, siglip, bert):
    """A folder to work in, in which training takes three steps."""
    models = {download.BACKBONE.noun: siglip, download.TEXT.noun: bert}
    monkeypatch.setattr(download, "_from_hub", lambda name, revision, kind: models[kind.noun])
    start = Schedule.__init__
    monkeypatch.setattr(
        Schedule, "__init__", lambda own, rate, steps, *a, **k: start(own, rate, min(steps, 3), *a, **k)
    )
    monkeypatch.setattr(Image.Image, "show", lambda image: None)
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "desk"))
    monkeypatch.syspath_prepend(files)
    return Path.cwd()


def names(page, desk):
    """Those that a page's Python takes as given."""
    import whyscan

    paths = sorted(desk.glob("scans/train/*/*"))[::2]
    labels = [path.parent.name for path in paths]
    given = {"paths": paths, "new_paths": paths[:2], "patients": range(len(paths)), "labels": labels}
    given |= {"questions": ["Which organ is this?"] * len(paths), "answers": labels}
    given["ticks"] = [{"pleural effusion": number % 2 == 0} for number in range(len(paths))]
    if page.name == "explanations.md":
        whyscan.Classifier(concepts=["pleural effusion"]).fit(paths, labels).save("model")
        whyscan.Answerer().fit(list(zip(paths, given["questions"], strict=True)), labels).save("answerer")
        given |= {"model": whyscan.load("model"), "qa": whyscan.load("answerer")}
    return given


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8")) and page.name != "recipes.md"],  # see test_tables
    ids=lambda page: page.name,
)
def test_the_examples_run(page, desk, run):
    scope = names(page, desk)
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            for output in re.findall(r'\.save\("(.+?)"', block):
                remove(output)
            exec(block, scope)
            continue
        for line in block.splitlines():
            words = shlex.split(line, comments=True)
            if words[:2] == ["python", "-c"]:
                exec(words[2], {})
            elif ELSEWHERE.search(line):
                name, *rest = words[words.index("whyscan") + 1 :]
                typer.main.get_command(app).commands[name].make_context(name, rest)
            elif words[0] not in NOT_WHYSCAN:
                if "-o" in words:
                    remove(words[words.index("-o") + 1])
                assert (words[0], (ran := run(*words[1:])).status) == ("whyscan", 0), (line, ran.err)


def remove(output):
    """An earlier example's."""
    shutil.rmtree(output, ignore_errors=True)
    for file in Path().glob(f"{Path(output).stem}.*") if Path(output).suffix else ():
        file.unlink()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.+)", (page.parent / file if file else page).read_text("utf-8"), re.M)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (
            anchor
        )
