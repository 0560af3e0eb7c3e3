"""Training, asking, predicting and evaluating, through the command and through Python."""

import copy
import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from tiny import COLOURS, picture, questions_about, scan, write_questions, write_table

import whyscan
from whyscan.answer import kernel
from whyscan.encoders.engines import EngineChoice
from whyscan.learn.calibration import fit_top_temperature, probabilities
from whyscan.learn.cells import cells_of, cut


@pytest.fixture
def green(questions):
    """Of the test split."""
    return questions.parent / "pictures-1" / "green" / "0.png"


@pytest.fixture
def estimator(siglip, bert):
    def make(method=None, **options):
        small = {"text_encoder": str(bert), "steps": 5, "width": 16, "prompt_size": 4, "folds": 1}
        return whyscan.Answerer(method, backbone=str(siglip), options=small | options)

    return make


def pairs(seeds):
    pictures = [(picture(colour, seed), colour) for colour in COLOURS for seed in seeds]
    rows = [((image, question), answer) for image, colour in pictures for question, answer in questions_about(colour)]
    return [pair for pair, _ in rows], [answer for _, answer in rows]


def test_ask_gives_the_answer_and_the_training_cases_behind_it(run, answerer, green, questions):
    reply = run("ask", answerer, green, "what colour is it", "--json").json
    assert (reply["status"], reply["answer"]) == ("ok", "green")
    assert reply["probability"] > reply["alternatives"][0]["probability"]
    assert reply["support"]
    for case in reply["support"]:
        assert (case["question"], case["answer"]) == ("What colour is it?", "green")
        assert case["path"].startswith(str(questions.parent / "pictures-0" / "green"))
    assert reply["support"][0]["path"] in run("ask", answerer, green, "What colour is it?").out
    shutil.rmtree(questions.parent / "pictures-0")
    assert {case["path"] for case in run("ask", answerer, green, "What colour is it?", "--json").json["support"]} == {
        None
    }


def test_closed_questions_get_one_of_their_options(run, answerer, green):
    def offered(question):
        reply = run("ask", answerer, green, question, "--json").json
        return {reply["answer"], *(other["answer"] for other in reply["alternatives"])}, reply["status"]

    assert offered("Is the picture red?") == ({"yes", "no"}, "ok")
    assert offered("Is the picture red or blue?")[0] == {"red", "blue"}
    assert offered("Is the picture pink or grey?") == ({"pink", "grey"}, "unfamiliar")
    assert "No answer" in run("ask", answerer, green, "Is the picture pink or grey?").out


def test_evaluate_scores_each_kind_beside_the_blind_model(run, answerer, questions, tmp_path):
    saved = ["--predictions", tmp_path / "rows.csv", "--report", tmp_path / "r.html"]
    scores = run("evaluate", answerer, questions, "--json", *saved).json
    assert [scores[key] for key in ("n", "accuracy", "open", "closed", "seen_images")] == [18, 1, 1, 1, 0]
    assert scores["blind_accuracy"] == pytest.approx((1 / 3 + 2 / 3 + 1 / 3) / 3)
    assert {name: part["n"] for name, part in scores["categories"].items()} == {"What": 6, "Is": 6, "Which": 6}
    rows = list(csv.DictReader((tmp_path / "rows.csv").open()))
    assert [row["answer"] for row in rows] == [row["truth"] for row in rows] != []
    page = (tmp_path / "r.html").read_text()
    assert "44.4%" in page
    assert not any(private in page for private in ("pictures-1", "cherry", str(tmp_path)))


def test_test_answers_stay_out_of_the_vocabulary_and_count_as_wrong(run, questions, green, small, tmp_path):
    with questions.open("a") as file:
        file.write(f"{green},What colour is it?,emerald,test,\n{green},Is it pink or grey?,pink,test,\n")
    assert run("train", questions, "-o", tmp_path / "m", "--predictions", tmp_path / "p.csv", *small).status == 0
    assert not any(b"emerald" in file.read_bytes() for file in (tmp_path / "m").iterdir())
    scores = run("evaluate", tmp_path / "m", questions, "--json").json
    assert (scores["unseen_answers"], scores["accuracy"]) == (2, 18 / 20)


def test_questions_about_training_images_are_scored_apart(run, answerer, questions, green, tmp_path):
    shutil.copy(questions.parent / "pictures-0" / "red" / "0.png", renamed := tmp_path / "renamed.png")
    rows = [(renamed, "what colour is it", "red"), (green, "What colour is it?", "red")]
    scores = run(
        "evaluate", answerer, write_table(tmp_path / "t.csv", [("image", "question", "answer"), *rows]), "--json"
    ).json
    assert (scores["accuracy"], scores["seen_images"], scores["seen_questions"]) == (0.5, 1, 1)
    assert [
        (scores["parts"][name]["n"], scores["parts"][name]["accuracy"]) for name in ("new_images", "new_questions")
    ] == [(1, 0)] * 2


def test_predict_keeps_every_row_of_a_table_in_its_place(run, answerer, green, tmp_path):
    (tmp_path / "bad.png").write_text("")
    rows = [
        (green, "What colour is it?"),
        ("bad.png", "What colour is it?"),
        (green, ""),
        (green, "=Is the picture red?"),
    ]
    table = write_table(tmp_path / "t.csv", [("image", "question"), *rows])
    ran = run("predict", answerer, table, "--json", "-o", tmp_path / "out.csv")
    assert ran.status == 1
    assert [(row["status"], row["answer"]) for row in ran.json] == [
        ("ok", "green"),
        *[("unreadable", None)] * 2,
        ("ok", "no"),
    ]
    assert list(csv.DictReader((tmp_path / "out.csv").open()))[3]["question"] == "'=Is the picture red?"
    run("predict", answerer, table, "-o", table, "--force").refused("input")


def test_check_counts_questions_and_finds_images_in_two_splits(run, questions):
    with questions.open("a") as file:
        file.write("pictures-0/red/0.png,What colour is it?,red,test,\n")
    found = run("check", questions, "--json").json
    assert found["splits"]["train"] == {"closed questions": 12, "open questions": 24}
    assert [leak["path"] for leak in found["leaks"]] == [str(questions.parent / "pictures-0/red/0.png")]


def test_mistakes_are_refused_by_name(run, answerer, model, data, questions, green, small, tmp_path):
    for empty in ("", "  ", "?"):
        run("ask", answerer, green, empty).refused("empty")
    run("ask", answerer, green, "why " * 200).refused("500")
    run("ask", model, green, "Why?").refused("classifier")
    run("predict", answerer, green).refused("whyscan ask")
    run("evaluate", answerer, data).refused("answers questions")
    run("evaluate", model, questions).refused("holds questions")
    out = ["-o", tmp_path / "new"]
    for wrong, named in [
        (["--shots", 2], "--fraction"),
        (["--method", "keep"], "lapa"),
        (["--modality", "CT"], "--modality"),
        (["--graph", tmp_path / "none.csv"], "none.csv"),
        (["--option", "grid=3"], "grid"),
        (["--preset", "paper", "--method", "lapa-cases"], "--method"),
    ]:
        run("train", questions, *out, *small, *wrong).refused(named)
    run("train", data, *out, "--preset", "paper").refused("questions")
    run("train", data, *out, "--graph", questions).refused("--graph")
    (questions.parent / "pictures-0" / "red" / "0.png").write_text("")
    run("train", questions, *out, *small).refused("0.png", "--skip-unreadable")
    assert "33 questions about 11 images" in run("train", questions, *out, *small, "--skip-unreadable").out


def test_a_model_folder_names_no_image_and_needs_no_text_encoder(run, questions, green, small, bert, tmp_path):
    own, graph = shutil.copytree(bert, tmp_path / "text"), write_table(tmp_path / "g.csv", [("from", "to"), ("a", "b")])
    options = ["--option", f"text_encoder={own}", "--graph", graph, "--option", "head_weight=0.2"]
    assert run("train", questions, "-o", tmp_path / "m", *small, *options).status == 0
    shutil.rmtree(own)
    assert run("ask", tmp_path / "m", green, "What colour is it?").out.startswith("green")
    assert not any(b"pictures-0" in file.read_bytes() for file in (tmp_path / "m").iterdir())
    assert "2 nodes and 1 edge, from a table" in (tmp_path / "m" / "README.md").read_text()


@pytest.mark.parametrize("method", ["lapa", "lapa-cases"])
def test_each_method_learns_and_says_the_same_alone_in_a_batch_and_after_saving(estimator, method, tmp_path):
    options = {"steps": 150, "rate": 0.01, "folds": 0} if method == "lapa" else {"head_weight": 0.4}
    model, (asked, answers) = estimator(method, **options).fit(*pairs(range(4))), pairs([9, 10])
    assert model.score(asked, answers) >= 0.9
    model.save(tmp_path / "m")
    together = [reply.probability for reply in model.ask_all(asked)]
    for other in (whyscan.load(tmp_path / "m"), copy.deepcopy(model), clone(model).fit(*pairs(range(4)))):
        np.testing.assert_allclose([other.ask(*pair).probability for pair in asked], together, atol=1e-4)


def test_a_second_question_encodes_no_image(estimator, monkeypatch):
    encoded, load = [], EngineChoice.load

    def counting(choice, backbone, upper):
        engine = load(choice, backbone)
        return lambda pixels, gather: encoded.append(len(pixels)) or engine(pixels, gather)

    model, image = estimator().fit(*pairs(range(2))), picture("red", 4242)
    monkeypatch.setattr(EngineChoice, "load", counting)
    assert [model.ask(image, question).answer for question, _ in questions_about("red")] == ["red", "yes", "cherry"]
    assert encoded == [1]


def test_python_refuses_what_is_no_question(estimator):
    asked, answers = pairs([0])
    for X, y, words in [
        ([image for image, _ in asked], answers, "pairs"),
        (asked, answers[1:], "9 questions and 8 answers"),
        (asked, [None, *answers[1:]], "Answer 0"),
        ([(asked[0][0], float("nan")), *asked[1:]], answers, "pair 0"),
        (asked, ["same"] * 9, "two different answers"),
    ]:
        with pytest.raises(whyscan.WhyscanError, match=words):
            estimator().fit(X, y)


def test_answers_drawn_at_random_for_each_image_score_at_chance_when_held_out(run, small, tmp_path):

    rows = [("image", "question", "answer")]
    for seed in range(60):
        Image.fromarray(scan(seed)).save(tmp_path / f"{seed}.png")
        rows += [
            (f"{seed}.png", question, ("yes", "no")[seed % 2])
            for question in ("Is it odd?", "Is this odd?", "Is that odd?")
        ]
    assert (
        run("train", write_table(tmp_path / "t.csv", rows), "-o", tmp_path / "m", *small, "--option", "folds=5").status
        == 0
    )
    assert json.loads((tmp_path / "m" / "model.json").read_text())["held_out"][0]["accuracy"] < 0.7
    assert run("evaluate", tmp_path / "m", tmp_path / "t.csv", "--json").json["accuracy"] == 1


def test_a_fraction_keeps_whole_images(run, small, tmp_path):
    table = write_questions(tmp_path, [("train", 4)])
    assert "18 questions about 6 images" in run("train", table, "-o", tmp_path / "m", "--fraction", 0.5, *small).out


def test_the_cases_score_is_kernel_ridge_with_a_product_kernel():
    draw = np.random.default_rng(0)
    questions, images = draw.normal(size=(5, 8)) / 3, draw.normal(size=(9, 6)).astype(np.float16) / 3
    question, image, labels = draw.integers(5, size=40), draw.integers(8, size=40), draw.integers(3, size=40)
    cases = kernel.Cases(kernel.fit_cases(questions, images, question, image, labels, 0.1))
    points = np.hstack([questions[[*question, 0]] / np.sqrt(2 * questions.var(axis=0).sum()), images[[*image, 8]]])
    alike = np.exp(-((points[:, None] - points) ** 2).sum(axis=2))
    alphas = np.linalg.solve(alike[:-1, :-1] + 0.1 * np.eye(40), np.eye(3)[labels])
    asked = cases.place(questions, images, np.array([0]), np.array([8]))
    np.testing.assert_allclose(cases.scores(asked)[0], alike[-1, :-1] @ alphas, atol=2e-3)
    (support,) = cases.support(asked, np.array([1]), 3)
    assert [labels[case.row] for case in support] == [1, 1, 1]
    for case in support:
        assert case.contribution == pytest.approx(alike[-1, case.row] * alphas[case.row, 1], abs=5e-3)


def test_a_large_set_is_cut_into_cells_that_answer_as_well(estimator, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_IN_A_CELL", 20)
    model = estimator(head_weight=0).fit(*pairs(range(6)))
    assert "cases.cell2.rows" in model.model_.head.weights
    assert model.score(*pairs([9, 10])) == 1


def test_each_row_is_led_to_its_own_cell_and_clusters_stay_whole():
    draw = np.random.default_rng(0)
    cluster = draw.integers(6, size=600)
    points = (draw.normal(size=(6, 20))[cluster] + 0.01 * draw.normal(size=(600, 20))).astype(np.float32)
    cells, tree = cut(points, 150)
    assert [np.flatnonzero(cells_of(points, tree) == n).tolist() for n in range(len(cells))] == [
        rows.tolist() for rows in cells
    ]
    assert sorted(len(set(cluster[rows])) for rows in cells) == [1] * 6
    assert max(map(len, cut(np.ones((500, 3), np.float32), 100)[0])) <= 100


def test_the_top_temperature_recovers_a_planted_one():
    draw = np.random.default_rng(0)
    scores = np.hstack([draw.normal(size=(4000, 4)), np.full((4000, 2), -np.inf)])
    right = draw.random(4000) < probabilities(scores, 0.5).max(axis=1)
    assert fit_top_temperature(scores, right, 2.0) == pytest.approx(0.5, rel=0.1)


def test_a_question_borrows_no_confidence_from_the_others(estimator):
    asked, answers = pairs(range(12))
    images, coins = [image for image, _ in asked[::3]], np.random.default_rng(0).choice(["yes", "no"], 36).tolist()
    asked += [(images[0], "Is the picture broken?"), *((image, "Is the picture lucky?") for image in images)]
    model = estimator(head_weight=0, folds=5).fit(asked, [*answers, "yes", *coins])
    for question, status, sure in [
        ("red", "ok", True),
        ("broken", "unsure", False),
        ("red inside out", "unsure", False),
        ("lucky", "unsure", False),
    ]:
        replies = model.ask_all([(picture(colour, 99), f"Is the picture {question}?") for colour in COLOURS])
        assert [(reply.status, reply.probability > 0.8) for reply in replies] == [(status, sure)] * 3, question


def test_train_names_answers_that_can_never_be_given(run, questions, small, tmp_path):
    with questions.open("a") as file:
        file.write("pictures-0/red/0.png,Is the picture red?,a bit,train,\n")
    assert "Is the picture red? a bit" in run("train", questions, "-o", tmp_path / "m", *small).err


def test_evaluate_says_when_patients_could_not_be_compared(run, questions, small, tmp_path):
    header, *rows = csv.reader(questions.open())
    for split in ("train", "test"):
        own = [[*row[:3], f"P{number // 3}"] for number, row in enumerate(row for row in rows if row[3] == split)]
        write_table(questions.with_stem(split), [[*header[:3], "patient"], *own])
    run("train", questions.parent, "-o", tmp_path / "m", *small)
    assert run("evaluate", tmp_path / "m", questions.parent, "--json").json["seen_images"] == 18
    assert "patients could not be compared" in run("evaluate", tmp_path / "m", questions.with_stem("test")).out
