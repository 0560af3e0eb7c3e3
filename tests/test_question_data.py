"""The layouts of questions, and the graph."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import picture, write_table

from whyscan.data.layouts import read_dataset
from whyscan.data.records import Layout
from whyscan.errors import WhyscanError
from whyscan.knowledge.graph import read_graph


def save(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture("red", 0).save(path)
    return path


def rows_of(dataset):
    return [(case.source, case.question, case.label, case.split) for case in dataset.cases]


TEXT = st.text(st.sampled_from("ab7é ,;\"'|#?"), max_size=8).map(lambda text: f"w{text}w")


@given(
    st.lists(st.tuples(TEXT, TEXT | st.sampled_from(["None", "NA", "007"])), min_size=1, max_size=6),
    st.permutations(["Image", " QUESTION ", "answer"]),
    st.sampled_from(["csv", "json", "jsonl"]),
)
def test_a_table_gives_back_the_questions_that_were_written(pairs, header, form):
    with tempfile.TemporaryDirectory() as name:
        image, file = save(Path(name, "images", "a.png")), Path(name, f"table.{form}")
        cells = [{"Image": "a", " QUESTION ": question, "answer": answer} for question, answer in pairs]
        if form == "csv":
            write_table(file, [header, *([row[column] for column in header] for row in cells)])
        else:
            file.write_text(json.dumps(cells) if form == "json" else "\n".join(map(json.dumps, cells)), "utf-8-sig")
        assert rows_of(read_dataset(file)) == [(image, *pair, "train") for pair in pairs]


def test_rows_that_lack_something_are_named(tmp_path):
    save(tmp_path / "a.png")
    rows = [
        ("a.png", "Why?", "so"),
        ("a.png", " ?", "x"),
        ("a.png", "How?", ""),
        ("", "Who?", "x"),
        ("a.png", "x" * 501, "x"),
    ]
    write_table(tmp_path / "t.csv", [("image", "question", "answer"), *rows])
    dataset = read_dataset(tmp_path)
    assert len(dataset.cases) == 1
    for number, item, words in zip(
        (3, 4, 5, 6), dataset.left_out, ("question is empty", "answer is empty", "no image", "limit"), strict=True
    ):
        assert item.what == f"row {number} of t.csv"
        assert words in item.reason


def test_a_column_called_question_does_not_by_itself_make_a_table_of_questions(tmp_path):
    save(tmp_path / "a.png"), save(tmp_path / "b.png")
    rows = [("image", "question", "label"), ("a.png", "Fracture?", "x"), ("b.png", "Mass?", "y")]
    assert not read_dataset(write_table(tmp_path / "t.csv", rows)).has_questions
    assert read_dataset(write_table(tmp_path / "t.csv", [*rows, ("a.png", "Mass?", "y")])).has_questions
    table = write_table(tmp_path / "t.csv", [(*row, "answer" if row == rows[0] else "no") for row in rows])
    assert not read_dataset(table).has_questions
    assert read_dataset(table, Layout(label_column="answer")).has_questions


def test_each_split_may_have_its_own_format(tmp_path):
    save(tmp_path / "a.png")
    write_table(tmp_path / "train.csv", [("image", "question", "answer"), ("a.png", "Why?", "so")])
    (tmp_path / "test.jsonl").write_text('{"image": "a.png", "question": "Is it?", "answer": true}')
    assert read_dataset(tmp_path).splits == ["train", "test"]


def test_slake_is_read_in_english_with_its_graph(tmp_path):
    image = save(tmp_path / "imgs" / "xmlab1" / "source.jpg")
    for name in ("train", "validate", "test"):
        row = {
            "img_id": 1,
            "img_name": "xmlab1/source.jpg",
            "answer_type": "OPEN",
            "content_type": "Organ",
            "triple": ["v"],
        }
        rows = [
            row | {"question": f"{name}?", "answer": "Lung", "q_lang": "en"},
            row | {"question": "什么?", "answer": "肺", "q_lang": "zh"},
        ]
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))
    (tmp_path / "KG").mkdir()
    (tmp_path / "KG" / "en_disease.csv").write_text(
        "disease#attribute#value\nNodule#location#Lung\nNodule#symptom#cough, or none\nCyst#location#Liver, Kidney\n"
    )
    (tmp_path / "KG" / "en_organ_rel.csv").write_text("organ#attribute#value\nlung#belong to#Respiratory System\n")
    dataset = read_dataset(tmp_path)
    assert sorted(rows_of(dataset)) == [
        (image, f"{name}?", "Lung", split) for name, split in (("test",) * 2, ("train",) * 2, ("validate", "val"))
    ]
    assert {(case.asked.category, case.asked.closed) for case in dataset.cases} == {("Organ", False)}
    assert read_dataset(tmp_path / "test.json").splits == ["test"]
    graph = read_graph(dataset.graph)
    edges = {tuple(graph.nodes[end] for end in edge) for edge in graph.edges}
    assert edges == {("lung", "nodule"), ("cyst", "liver"), ("cyst", "kidney"), ("lung", "respiratory system")}


def test_vqa_rads_split_files_win_over_its_whole_table(tmp_path):
    image = save(tmp_path / "VQA_RAD Image Folder" / "synpic1.jpg")
    row = {"image_name": "synpic1.jpg", "question": "How many?", "answer": 2, "answer_type": "CLOSED "}
    whole = [row | {"phrase_type": kind} for kind in ("freeform", "para", "test_para")]
    (tmp_path / "VQA_RAD Dataset Public.json").write_text(json.dumps(whole, indent=3))
    assert [case.split for case in read_dataset(tmp_path).cases] == ["train", "train", "test"]
    for name in ("trainset", "testset"):
        (tmp_path / f"{name}.json").write_text(json.dumps(whole[:1]))
    dataset = read_dataset(tmp_path)
    assert rows_of(dataset) == [(image, "How many?", "2", "test"), (image, "How many?", "2", "train")]
    assert dataset.cases[0].asked.closed


def test_vqa_med_has_categories_and_several_right_answers(tmp_path, run, small):
    train, test = tmp_path / "ImageClef-2019-VQA-Med-Training", tmp_path / "VQAMed2019Test"
    save(train / "Train_images" / "synpic1.jpg"), save(test / "VQAMed2019_Test_Images" / "synpic2.jpg")
    (train / "QAPairsByCategory").mkdir()
    (train / "QAPairsByCategory" / "C2_Plane_train.txt").write_text("synpic1|what plane?|axial\n")
    (train / "All_QA_Pairs_train.txt").write_text('synpic1|what plane?|axial\r\nsynpic1|what is wrong?|"cyst\r\n')
    lines = [
        "plane|what plane?|oblique#axial",
        "abnormality|what is wrong?|(simple) cyst [left]",
        "plane|what plane?|ap",
    ]
    (test / "VQAMed2019_Test_Questions_w_Ref_Answers.txt").write_text("".join(f"synpic2|{line}\n" for line in lines))
    (test / "VQAMed2019_Test_Questions.txt").write_text("synpic2|what plane?\n")
    assert [case.asked.category for case in read_dataset(tmp_path).split("train")] == ["plane", None]
    assert run("train", tmp_path, "-o", tmp_path / "m", *small).status == 0
    scores = run("evaluate", tmp_path / "m", tmp_path, "--json").json
    assert {name: part["accuracy"] for name, part in scores["categories"].items()} == {"plane": 0.5, "abnormality": 1}
    assert run("predict", tmp_path / "m", test / "VQAMed2019_Test_Questions.txt", "--json").json[0]["answer"] == "axial"
    (train / "All_QA_Pairs_train.txt").write_text("synpic1|what plane?\n")
    run("check", tmp_path).refused("Line 1", "3 parts")


def test_a_table_of_edges_is_a_graph_without_direction_or_repeats(tmp_path):
    rows = [("Disease", "note", "Organ"), ("Nodule", "", "Lung"), ("lung", "x", "nodule"), ("cyst", "", "Liver")]
    graph = read_graph(write_table(tmp_path / "g.csv", rows))
    assert (graph.nodes, graph.edges.tolist()) == (("cyst", "liver", "lung", "nodule"), [[0, 1], [2, 3]])
    with pytest.raises(WhyscanError, match="organ and disease"):
        read_graph(write_table(tmp_path / "g.csv", rows[1:]))


def test_the_built_in_graph_is_marked_as_model_labelled():
    graph = read_graph(None)
    assert "model-labelled" in graph.source
    assert [graph.nodes.index("lung"), graph.nodes.index("pneumonia")] in graph.edges.tolist()


def test_a_workbook_named_like_a_split_does_not_hide_class_folders(run, data, questions):
    (data / "test.xlsx").write_bytes(b"PK\3\4 cut short")
    assert run("check", data, "--json").json["splits"]["test"] == {"blue": 3, "red": 5}
    questions.rename(questions.with_name("train.csv"))
    (questions.parent / "test.xlsx").write_bytes(b"PK\3\4 cut short")
    run("check", questions.parent).refused("test.xlsx", "damaged")
