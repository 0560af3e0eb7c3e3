"""The JSON API of a real server."""

import csv
import io
import os
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from clinic import EACH, MARKUP, has_spot
from dicoms import write_export
from hypothesis import given
from hypothesis import strategies as st
from served import served
from tiny import picture, write_classes, write_table

from whyscan.api.desk.ledger import Ledger
from whyscan.api.desk.reader import Reader
from whyscan.api.models import open_model
from whyscan.encoders.int8_session import Int8Engine
from whyscan.knowledge.suggesting import most_useful_first
from whyscan.settings import Runtime
from whyscan.web.guard import MOST_UPLOAD, Access

JSON = {"Content-Type": "application/json"}
BAD = {b"": "empty", b"<html>": "web page", b"words": "not in an image format", b"\x89PNG\r\n\x1a\n\0": "image"}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("serve") / "work"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A second root, for what a test adds."""
    return tmp_path_factory.mktemp("own")


@pytest.fixture(scope="module")
def server(clinic, own, work, siglip):
    roots = ["--root", clinic, "--root", own]
    with served(clinic, "model", "answerer", *roots, "-o", work, "--backbone", siglip) as running:
        yield running


def files_in(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_eight_clients_get_the_commands_answers_and_nothing_is_kept(server, run, clinic, cache, work):
    wanted = [one for one in run("predict", clinic / "model", clinic / "new", "--json").json if "error" not in one]
    fresh = io.BytesIO()
    picture("red", 777).save(fresh, "PNG")

    def send(number):
        if number % 10 == 0:
            data, cause = list(BAD.items())[number // 10 % len(BAD)]
            reply = server.upload("predict", data, "bad.png")
            assert (reply.status_code, reply.json()["status"]) == (422, "unreadable")
            assert cause in reply.json()["detail"]
            return
        theirs = wanted[number % len(wanted)]
        ours = server.upload("predict", Path(theirs["path"])).json()
        assert ours.keys() == theirs.keys()
        assert [ours[key] for key in ("path", "status", "label")] == [
            theirs[key] for key in ("path", "status", "label")
        ]
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=1e-6)

    before, process = files_in(cache, work, clinic), psutil.Process(server.process.pid)
    with ThreadPoolExecutor(8) as clients:
        list(clients.map(send, range(100)))
        memory = process.memory_info().rss
        list(clients.map(send, range(400)))
    assert process.memory_info().rss - memory < 20e6
    for route in ("predict", "explain"):
        assert server.upload(route, fresh.getvalue(), "new.png").status_code == 200
    assert files_in(cache, work, clinic).keys() == before.keys()


def test_explain_and_ask_say_what_the_commands_say(server, run, clinic):
    image = clinic / "new" / "00.png"
    theirs = run("explain", clinic / "model", image, "--set", "spot=no", "--json").json
    server.upload("explain", image)
    ours = server.upload("explain", image, set="spot=no").json()
    assert (ours["text"], ours["score"]) == (theirs["text"], pytest.approx(theirs["score"]))
    assert [case["path"] for case in ours["cases"]] == [case["path"] for case in theirs["cases"]]
    theirs = run("ask", clinic / "answerer", image, "What colour is it?", "--json").json
    ours = server.upload("ask", image, question="What colour is it?").json()
    assert (ours["answer"], ours["probability"]) == (theirs["answer"], pytest.approx(theirs["probability"], abs=1e-5))


def test_a_flip_or_a_second_question_encodes_nothing(clinic, monkeypatch):
    calls, engine = [], Int8Engine.__call__
    monkeypatch.setattr(Int8Engine, "__call__", lambda *arguments: calls.append(1) or engine(*arguments))
    reader, image = Reader(Runtime("cpu")), (clinic / "new" / "00.png").read_bytes()
    model, answerer = open_model(clinic / "model"), open_model(clinic / "answerer")
    reading = model.description.reading
    found = [reader.explain(model, image, reading, None, given) for given in ({}, {"spot": False}, {"spot": True})]
    assert [one.concepts[0]["present"] for one in found] == [True, False, True]
    assert len(calls) == 1
    for question in ("What colour is it?", "Is the picture red?"):
        reader.explain(answerer, image, reading, question, {})
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("route", "fields", "status", "words"),
    [
        ("predict", {"model": "answerer"}, 400, "no classifier"),
        ("predict", {"model": "../model"}, 404, "no model called"),
        ("predict", {"window": "liver"}, 400, "no window"),
        ("predict", {"slice": "x"}, 422, "slice"),
        ("ask", {"question": "?"}, 400, "empty"),
        ("explain", {"set": "halo=yes"}, 400, "no concept called halo"),
        ("explain", {"model": "model", "question": "Why?"}, 400, "classifier"),
    ],
)
def test_a_mistake_gets_its_cause(server, clinic, route, fields, status, words):
    reply = server.upload(route, clinic / "new" / "00.png", **fields)
    assert reply.status_code == status
    assert words in reply.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_host_and_origin_are_checked(server, headers, status):
    assert server.get("/api/health", headers=headers).status_code == status


def test_it_listens_on_loopback_alone(server):
    listening = [one for one in psutil.Process(server.process.pid).net_connections() if one.status == "LISTEN"]
    assert [one.laddr.ip for one in listening] == ["127.0.0.1"]


def test_another_address_needs_the_token(tmp_path):
    with served(tmp_path, "--host", "0.0.0.0") as open_to_all:
        token = open_to_all.address.partition("?token=")[2]
        assert len(token) > 20
        for path in ("/", "/api/health", "/static/main.js", "/?token=wrong", f"/api/health?token={token}"):
            assert open_to_all.get(path).status_code == 401
        assert open_to_all.get("/api/health", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        assert open_to_all.get(f"/?token={token}", follow_redirects=True).status_code == 200
        assert "no classifier yet" in open_to_all.upload("predict", b"", "a.png").json()["detail"]
    assert not any(tmp_path.iterdir())
    assert [Access("0.0.0.0", 1, token).knows(host) for host in ("192.0.2.7:1", "other.example")] == [True, False]


def test_a_large_upload_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.base_url.port), timeout=20) as connection:
        head = f"Host: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: {MOST_UPLOAD + 1}"
        connection.sendall(f"POST /api/predict HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)
    chunks = (b" " * 10**5 for _ in range(11))
    assert server.post("/api/check", content=chunks, headers=JSON).status_code == 413


def test_nothing_is_read_outside_the_roots(server, clinic, own, tmp_path):
    secret = write_classes(tmp_path / "secret", {"red": 2, "blue": 2})
    (own / "link").symlink_to(tmp_path / "secret")
    for path in (tmp_path, clinic / "..", "../..", own / "link", own / "link" / "red", tmp_path / "none", "~\0"):
        assert server.get("/api/files", params={"path": str(path)}).status_code == 403
        assert server.post("/api/triage", json={"path": str(path)}).status_code == 403
        assert server.post("/api/check", json={"data": {"path": "scans", "labels": str(path)}}).status_code == 403
    assert server.post("/api/triage", content=rb'{"path": "\ud800"}', headers=JSON).status_code in (403, 422)
    assert "link" not in server.get("/api/files", params={"path": str(own)}).text.replace(str(own), "")

    write_classes(own / "linked", {"red": 2, "blue": 2})
    (own / "linked" / "red" / "file.png").symlink_to(secret[0])
    (own / "linked" / "green").symlink_to(secret[0].parent)
    found = server.done("check", data={"path": str(own / "linked")})["result"]
    assert (found["splits"], len(found["left_out"])) == ({"train": {"blue": 2, "red": 2}}, 2)
    for path in (secret[0], secret[0].parent, os.path.relpath(secret[0], own)):
        for header in (("image", "label"), ("image", "answer", "question")):
            table = write_table(own / "table.csv", [header, (path, "red", "Why?")[: len(header)]])
            job = server.job("check", data={"path": str(table)})
            assert "outside" in (job["error"] or job["result"]["unreadable"][0]["error"])


def test_training_can_be_cancelled_and_the_server_answers_meanwhile(server, clinic, work):
    before, request = files_in(work), {"data": {"path": "asked/questions.csv"}}
    job = server.post("/api/train", json={"data": {"path": "scans"}}).json()
    assert server.upload("predict", clinic / "new" / "00.png").status_code == 200
    assert server.post("/api/train", json=request).status_code == 409
    assert server.delete(f"/api/jobs/{job['id']}").json()["state"] == "cancelled"
    assert files_in(work) == before
    assert not any(work.glob(".training*"))


def test_a_worker_that_dies_fails_its_job_and_no_other(server):
    job = server.post("/api/train", json={"data": {"path": "scans"}}).json()
    for child in psutil.Process(server.process.pid).children():
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    while (job := server.get(f"/api/jobs/{job['id']}").json())["state"] == "running":
        time.sleep(0.05)
    assert "stopped suddenly" in job["error"]
    assert server.done("check", data={"path": "scans"})["result"]["splits"]["train"]["red"] == EACH


def test_ticks_train_the_detector_whose_auroc_was_shown(server, run, clinic, work, siglip, tmp_path):
    before, data = files_in(clinic), {"path": "scans"}
    for name in ("label", "patient ID", " ", "x" * 100):
        assert server.post("/api/teach", json={"data": data, "finding": name}).status_code == 400
    base = f"/api/teach/{server.done('teach', data=data, finding='=white spot')['id']}"
    assert server.get(base).json()["auroc"] is None
    for item in server.post(f"{base}/next", params={"most": 24}).json():
        present = has_spot(("blue", "red")[item["number"] // EACH], item["number"] % EACH)
        server.put(f"{base}/images/{item['number']}/tick", json={"present": present}).raise_for_status()
    shown = server.get(base).json()
    assert (shown["present"] + shown["absent"], shown["doubt"]) == (24, None)
    assert server.put(f"{base}/images/-1/tick", json={"present": True}).status_code == 404

    trained = server.done("train", data=data, score_test=True)
    by_hand = ["--annotations", shown["table"], "--backbone", siglip, "--option", "steps=10"]
    assert run("train", clinic / "scans", "-o", tmp_path / "model", *by_hand).status == 0
    for folder in (Path(trained["result"]["folder"], "model"), tmp_path / "model"):
        said = open_model(folder).description
        assert (said.concepts[0].name, said.detectors[0].auroc) == ("=white spot", pytest.approx(shown["auroc"]))
    assert '<img src="data:' in server.get(f"/api/train/{trained['id']}/report").text
    assert '<img src="data:' not in server.get(f"/api/models/{trained['result']['model']}/report").text
    assert files_in(clinic) == before


def test_corrections_make_a_table_that_train_reads_and_survive_a_second_run(server, run, clinic, own):
    export, _ = write_export(own, patients=2)
    shutil.copy(clinic / "new" / "00.png", export / "=1+1.png")
    shutil.copy(clinic / "new" / "01.png", export / os.fsdecode(b"caf\xe9.png"))
    base = f"/api/triage/{server.done('triage', path=str(export))['id']}"
    items = server.get(f"{base}/images").json()
    assert [item["status"] for item in items[:2]] == ["unfamiliar"] * 2
    assert server.put(f"{base}/images/0/label", json={"label": "green"}).status_code == 400
    for number, label in ((0, "red"), (1, "red"), (2, MARKUP), (0, MARKUP), (3, "red"), (3, None)):
        table = server.put(f"{base}/images/{number}/label", json={"label": label}).json()["table"]
    assert run("check", table, "--json").json["splits"] == {"train": {MARKUP: 2, "red": 1}}

    base = f"/api/triage/{server.done('triage', path=str(export))['id']}"
    rows = list(csv.DictReader(server.get(f"{base}/export.csv").content.decode("utf-8-sig").splitlines()))
    assert [row["reviewed"] for row in rows] == ["yes", "yes", "yes", "no"]
    assert (rows[0]["label"], rows[0]["predicted"], rows[3]["label"]) == (MARKUP, "red", rows[3]["predicted"])
    shutil.copy(clinic / "new" / "03.png", export / "=1+1.png")
    assert "has changed" in server.get(f"{base}/images/0/picture").json()["detail"]
    assert server.put(f"{base}/images/0/label", json={"label": "red"}).status_code == 404
    assert "images that have moved" in " ".join(server.done("triage", path=str(export.rename(own / "b")))["messages"])


NAMES = st.text(st.sampled_from("ab ,;\t\"'=é-"), min_size=1, max_size=6).map(lambda name: f"{name}.png")


@given(
    st.lists(st.tuples(NAMES, st.sampled_from(["a;b", "=c", "d, e"]), st.sampled_from(["yes", "no", ""])), max_size=8)
)
def test_a_ledger_holds_the_last_word_on_each_cell(tmp_path_factory, changes):
    ledger, wanted = Ledger(tmp_path_factory.mktemp("ledger") / "ticks.csv"), {}
    for name, column, value in changes:
        ledger.write(key := ledger.key(ledger.file.parent / "scans" / name), column, value)
        wanted[column, key] = value
    found = {(column, key): value for column in ledger.columns() for key, value in ledger.cells(column).items()}
    assert found == {place: value for place, value in wanted.items() if value}


def test_a_ledger_keeps_what_a_person_has_added_or_refuses_to_save(tmp_path):
    ledger = Ledger(write_table(tmp_path / "t.csv", [("image", "Spot", "note", "new"), ("a.png", "yes", "ask", "")]))
    ledger.write(("a.png", ""), "spot", "no")
    assert ledger.file.read_text().split("\n")[:2] == ["image,Spot,note,new", "a.png,no,ask,"]
    assert Ledger(write_table(ledger.file, [("image", "spot")])).columns() == []
    before = write_table(ledger.file, [("image", "spot"), ("a.png", "yes"), ("a.png", "no")]).read_text()
    with pytest.raises(ValueError, match="one row for each image"):
        ledger.write(("b.png", ""), "spot", "no")
    assert ledger.file.read_text() == before


def test_suggestions_take_new_patients_of_each_class_in_turn_and_the_doubtful_first():
    labels, groups, ticks = np.arange(40) // 30, np.arange(40) // 2, np.full(40, np.nan)
    ticks[[0, 2]], logits = (0, 1), np.full(40, 5.0)
    logits[17] = 0.1
    order = most_useful_first(logits, ticks, labels, groups)
    assert (order[0], sorted(order)) == (17, [1, *range(3, 40)])
    assert sorted(groups[order[:18]]) == list(range(2, 20))
    assert labels[order[:10]].sum() == 5


def test_the_api_page_lists_every_route_and_loads_nothing(server):
    page, routes = server.get("/docs").text, server.get("/openapi.json").json()["paths"]
    assert {"/api/health", "/api/predict"} < routes.keys()
    assert all(f" {route}</code>" in page for route in routes)
    assert "<script" not in page


def test_a_wrong_start_is_refused(run, server, tmp_path, monkeypatch):
    run("serve", "--port", server.base_url.port).refused("cannot listen")
    run("serve", "--port", 0, "--root", tmp_path / "none").refused("not a folder")
    run("serve", tmp_path, "--port", 0).refused("is no model")
    monkeypatch.setenv("WHYSCAN_TOKEN", "short")
    run("serve", "--port", 0).refused("WHYSCAN_TOKEN")
