import json
import os
from dataclasses import dataclass

import pytest
from clinic import write_clinic
from hypothesis import HealthCheck, settings
from tiny import save_tiny_backbone, save_tiny_text_encoder, write_classes, write_questions

from whyscan.cli.main import main

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    os.environ["WHYSCAN_CACHE"] = str(folder := tmp_path_factory.mktemp("cache"))
    return folder


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    return save_tiny_backbone(tmp_path_factory.mktemp("siglip"), "siglip")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return save_tiny_backbone(tmp_path_factory.mktemp("clip"), "clip")


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_tiny_text_encoder(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def small(siglip, bert):
    """Options of `train` for a quick answerer."""
    settings = (f"text_encoder={bert}", "steps=5", "width=16", "prompt_size=4", "folds=4")
    return ["--backbone", siglip, *(word for setting in settings for word in ("--option", setting))]


@pytest.fixture
def questions(tmp_path):
    return write_questions(tmp_path / "asked")


@pytest.fixture
def answerer(run, questions, small, tmp_path):
    trained = run("train", questions, "-o", tmp_path / "answerer", *small)
    assert trained.status == 0, trained.err
    return tmp_path / "answerer"


@pytest.fixture
def data(tmp_path):
    """Red and blue pictures, with a train and a test split."""
    write_classes(tmp_path / "data" / "train", {"blue": 6, "red": 6})
    write_classes(tmp_path / "data" / "test", {"blue": 3, "red": 5}, seed=1)
    return tmp_path / "data"


@pytest.fixture
def model(run, data, siglip, tmp_path):
    trained = run("train", data, "-o", tmp_path / "model", "--backbone", siglip, "--option", "steps=10")
    assert trained.status == 0, trained.err
    return tmp_path / "model"


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        assert (self.status, self.out) == (2, ""), self
        assert self.err.count("Error") == 1, self.err
        for word in words:
            assert str(word) in self.err


@pytest.fixture
def run(capsys):
    """The command, in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        return Ran(end.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    """An empty one, and no waiting before a server is asked again."""
    monkeypatch.setenv("WHYSCAN_CACHE", str(tmp_path / "own-cache"))
    monkeypatch.setattr("whyscan.knowledge.http.PAUSES", (0.001,) * 3)
    return tmp_path / "own-cache"


@pytest.fixture(scope="session")
def clinic(tmp_path_factory, siglip, small):
    return write_clinic(tmp_path_factory.mktemp("clinic") / "root", siglip, small)
