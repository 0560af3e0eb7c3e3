import json
import time
from urllib.parse import parse_qs

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from servers import chatting, serving
from tiny import save_tiny_text_encoder, write_classes

from whyscan import WhyscanError
from whyscan.knowledge.concepts import read_concepts
from whyscan.knowledge.language.chat import Said
from whyscan.knowledge.literature.corpus import Corpus
from whyscan.knowledge.literature.dense import Dense
from whyscan.knowledge.literature.index import Index
from whyscan.knowledge.literature.lists import listed
from whyscan.knowledge.literature.passages import LONGEST_PASSAGE, Passage, passages
from whyscan.knowledge.literature.phrases import can_be_seen, is_normal, same_kind
from whyscan.knowledge.literature.pubmed import PubMed
from whyscan.knowledge.literature.retrieval import Topic
from whyscan.knowledge.literature.statements import states
from whyscan.knowledge.terms import plain_name, terms

pytestmark = pytest.mark.usefixtures("own_cache")

NOTES = """\
# Pneumonia
## Imaging
The usual picture is lobar
consolidation. Patients have a fever. There is no cavitation.
Pneumonia shows opacities, whereas aspergillosis shows a halo.
## Differential diagnosis
Sarcoidosis shows a halo.
# Fractures
A callus forms within weeks.
"""
RECORDS = [
    {"id": "c1", "title": "Figure", "content": "A child with pneumonia. The radiograph shows air bronchograms."},
    {"id": "c2", "title": "Figure", "content": "Chest radiograph showing pulmonary oedema.", "url": "https://a.test/2"},
]
PROPOSED = "consolidation, fever, cavitation, air bronchogram, callus, halo, pulmonary edema"


def knowing(content):
    """Proposes good and bad findings, and then claims to find them all in any text."""
    return PROPOSED


@pytest.fixture
def corpus(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    (folder / "notes.md").write_text(NOTES, "utf-8")
    (folder / "figures.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    return folder


@pytest.fixture
def concepts(run, tmp_path, corpus, bert):
    data = tmp_path / "chest"
    write_classes(data, {"red": 3, "blue": 3})
    (data / "red").rename(data / "PNEUMONIA")
    (data / "blue").rename(data / "NORMAL")

    def concepts(url, *more, source=("--corpus", corpus)):
        options = ["--llm", url, "--modality", "chest X-ray", "--retriever", bert, "--force"]
        return run("concepts", data, "-o", tmp_path / "found.yaml", *source, *options, *more)

    return concepts


def found_in(tmp_path):
    return {concept.name: concept for concept in read_concepts(tmp_path / "found.yaml", ["PNEUMONIA", "NORMAL"])}


def test_only_visible_findings_that_a_passage_states_are_kept_and_train_takes_them(run, concepts, tmp_path, siglip):
    with serving(chatting(knowing)) as server:
        assert concepts(server.url).status == 0
    found = found_in(tmp_path)
    assert {name: concept.passages for name, concept in found.items()} == {
        "consolidation": (
            {"source": "notes.md", "about": "PNEUMONIA", "quotation": "The usual picture is lobar\nconsolidation."},
        ),
        "air bronchogram": ({"source": "figures.jsonl, c1", "about": "PNEUMONIA", "quotation": RECORDS[0]["content"]},),
        "pulmonary edema": (
            {"source": "figures.jsonl, c2", "url": "https://a.test/2", "quotation": RECORDS[1]["content"]},
        ),
    }
    assert found["consolidation"].negative == "a chest X-ray image with no consolidation"
    assert "Model-labelled" in (tmp_path / "found.yaml").read_text()
    options = ["--concepts", tmp_path / "found.yaml", "--backbone", siglip, "--option", "head_weight=0"]
    assert run("train", tmp_path / "chest", "-o", tmp_path / "m", *options).status == 0
    saved = (tmp_path / "m" / "model.json").read_text()
    assert "air bronchogram" in saved
    assert "notes.md" not in saved


def test_the_extracted_list_filters_the_proposed_one(concepts, tmp_path):
    with serving(chatting(lambda text: "consolidation" if text.startswith("Copy") else PROPOSED)) as server:
        concepts(server.url)
    assert list(found_in(tmp_path)) == ["consolidation"]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        None,
        "I'm sorry, but I cannot say whether there is consolidation.",
        "the patient, pneumonia, image, chest, fever, picture, child, the the the",
        "Well, as we all know, consolidation, which is what you asked, is a long story.",
        "<think>consolidation, air bronchogram",
        (200, "<html>Welcome</html>", {}),
        (200, {"choices": []}, {}),
        (200, {"error": {"message": "out of memory"}}, {}),
        (200, [], {}),
        (401, "no key", {}),
        (302, "", {"Location": "/elsewhere"}),
    ],
)
def test_a_useless_reply_yields_no_file_and_is_not_remembered(concepts, tmp_path, reply):
    with serving(chatting(lambda _: reply)) as server:
        concepts(server.url).refused()
        assert not (tmp_path / "found.yaml").exists()
        assert {heard.path for heard in server.heard} == {"/v1/models", "/v1/chat/completions"}
        server.answer = chatting(knowing)
        assert concepts(server.url).status == 0


@pytest.mark.parametrize("trouble", ["busy", "slow"])
def test_a_server_that_fails_half_way_costs_no_finished_reply(concepts, tmp_path, monkeypatch, trouble):
    def failing(content):
        if not content.startswith("Copy"):
            return PROPOSED
        time.sleep(0.4 * (trouble == "slow"))
        return 429, "slow down", {}

    with serving(chatting(failing)) as server:
        monkeypatch.setenv("WHYSCAN_TIMEOUT", "0.3" if trouble == "slow" else "30")
        concepts(server.url).refused("429" if trouble == "busy" else "WHYSCAN_TIMEOUT", "try again")
        monkeypatch.delenv("WHYSCAN_TIMEOUT")
        server.answer, server.heard = chatting(knowing), []
        assert concepts(f"{server.url}/v1/#tiny").status == 0
        assert all(heard.json["messages"][-1]["content"].startswith("Copy") for heard in server.heard)
        server.heard = []
        assert concepts(f"{server.url}#tiny").status == 0
        assert not server.heard


def test_retry_after_is_kept_to(concepts):
    replies = iter([(429, "", {"Retry-After": "1"})])
    with serving(chatting(lambda _: next(replies, PROPOSED))) as server:
        assert concepts(f"{server.url}#tiny").status == 0
    assert server.heard[1].at - server.heard[0].at >= 1


def test_keys_go_only_where_they_are_meant_to(concepts, tmp_path, monkeypatch):
    with serving(chatting(knowing, ["a", "b"])) as server, serving(lambda _: "") as proxy:
        monkeypatch.setenv("OPENAI_API_KEY", "theirs")
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "")
        concepts(server.url).refused("offers a, b", "#MODEL")
        assert "Authorization" not in server.heard[0].headers
        monkeypatch.setenv("WHYSCAN_API_KEY", "ours")
        assert concepts(f"{server.url}#b").status == 0
        server.answer = lambda heard: (401, f"bad key {heard.headers['Authorization']}", {})
        concepts(f"{server.url}#c").refused("bad key Bearer KEY")
    assert (server.heard[-2].headers["Authorization"], server.heard[-2].json["model"]) == ("Bearer ours", "b")
    assert not proxy.heard
    concepts(server.url.replace("//", "//me:secret@")).refused("cannot be reached")
    assert "secret" not in concepts(server.url.replace("//", "//me:secret@")).err


def test_without_a_corpus_there_is_the_built_in_set_or_a_refusal(run, data, tmp_path):
    assert run("concepts", data, "-o", tmp_path / "c.yaml", "--modality", "Paediatric CXR").status == 0
    origins = {entry["name"]: entry["origin"] for entry in yaml.safe_load((tmp_path / "c.yaml").read_text())}
    assert (origins["consolidation"], origins["pneumothorax"]) == ("paper", "model-labelled")
    run("concepts", data, "-o", tmp_path / "c.yaml", "--modality", "dermoscopy").refused("already exists")
    run("concepts", data, "-o", tmp_path / "d.yaml", "--modality", "chest CT").refused("--corpus")


def test_classes_that_the_corpus_never_mentions_get_no_concepts(run, data, corpus, bert, tmp_path):
    with serving(chatting(knowing)) as server:
        options = ["--corpus", corpus, "--llm", server.url, "--modality", "chest X-ray", "--retriever", bert]
        run("concepts", data, "-o", tmp_path / "c.yaml", *options).refused("No passage mentions blue, red")


@pytest.mark.parametrize(
    "reply",
    [
        "Edema, ring enhancement, and mass effect.",
        "Sure! Here are the findings:\n\n1. **Edema**: fluid, often much\n2) Ring enhancement - bright\n- Mass effect",
        '```json\n{"findings": ["edema", "ring enhancement", "mass effect"]}\n```',
        '[{"name": "edema", "description": "swelling, fluid"}, {"name": "ring enhancement"}, {"name": "mass effect"}]',
        "<think>cysts, perhaps</think>Findings: presence of edema (vasogenic); oedema; ring enhancement; mass effect",
        "edema, no calcification, ring enhancement, mass effect. I hope that this helps, and do ask again!",
    ],
)
def test_lists_are_read_as_models_write_them(reply):
    assert listed(Said(reply, whole=True)) == ["edema", "ring enhancement", "mass effect"]


def test_the_last_item_of_a_reply_that_was_cut_off_is_dropped():
    assert listed(Said("edema, midline sh", whole=False)) == ["edema"]


@given(st.text())
def test_any_reply_gives_short_names_that_it_holds(text):
    for name in listed(Said(text, whole=True)):
        assert len(name.split()) <= 5
        assert can_be_seen(name, []) in (True, False)
        assert all(word in text.lower() for word in name.split())


@pytest.mark.parametrize(
    ("sentence", "stated"),
    [
        ("There are pleural effusions.", True),
        ("An effusion in the pleural space.", True),
        ("No consolidation, but a pleural effusion.", True),
        ("Consolidation without pleural effusion.", False),
        ("There is no consolidation, pneumothorax or pleural effusion.", False),
        ("The pleural effusion has resolved.", False),
        ("Pleural effusion is rare.", False),
        ("The radiograph doesn't show a pleural effusion.", False),
        ("A pleural effusion cannot be seen.", False),
        ("Pleural effusion: absent.", False),
        ("A non-pleural effusion.", False),
        ("A pleural effusion argues against pneumonia.", False),
        ("Pleural plaques, and around the enlarged heart an effusion.", False),
    ],
)
def test_a_denied_or_scattered_finding_is_not_stated(sentence, stated):
    assert states(sentence, terms("pleural effusion")) is stated


def test_what_cannot_be_seen_is_told_from_what_can():
    seen = ["necrosis", "drusen", "ring enhancement", "enlarged pituitary gland", "white petals", "mass effect"]
    unseen = ["chest pain", "lymphoma", "sella turcica", "heterogeneous", "tumor size", "brain mri", "t2 weighted"]
    assert [name for name in seen + unseen if can_be_seen(name, terms("brain MRI"))] == seen


def test_a_finding_with_more_detail_is_the_same_one():
    others = ["masses", "suprasellar mass", "mass of the sella", "mass-like appearance", "mass effect", "cyst"]
    assert [same_kind("mass", other) for other in others] == [True] * 4 + [False] * 2


def test_class_names_are_read_as_folders_are_named():
    assert [*map(plain_name, ["02_GliomaTumor", "PNEUMONIA", "COVID-19"])] == ["glioma tumor", "pneumonia", "covid-19"]
    names = [
        "NORMAL",
        "no_tumor",
        "notumor",
        "No Finding",
        "healthy",
        "non-covid",
        "nodule",
        "normal pressure hydrocephalus",
        "non-small cell carcinoma",
    ]
    assert [is_normal(plain_name(name)) for name in names] == [True] * 6 + [False] * 3


@given(st.lists(st.sampled_from(["word", "Word.", " ", "\n", "\n\n", "é", "x" * 700, "- ", "e.g. "]), max_size=80))
def test_passages_are_slices_that_lose_no_letter(parts):
    text = "".join(parts)
    cut = [passage.text for passage in passages("s", "t", text)]
    assert all(part in text and len(part) <= LONGEST_PASSAGE for part in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_corpus_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "a.TXT").write_text("Œdème seen.\nMore.", encoding, newline="\r\n")
    (tmp_path / "._a.txt").write_bytes(b"\0\5")
    assert list(Corpus.at(tmp_path)) == [Passage("a.TXT", "a", "Œdème seen.\nMore.")]


@pytest.mark.parametrize("line", ['{"id": 1, "content": "cut sh', "[1]", '{"id": 1}'])
def test_a_broken_record_is_named(corpus, line):
    (corpus / "more.jsonl").write_text('{"contents": "Fine."}\n\n' + line)
    with pytest.raises(WhyscanError, match=r"Line 3 of .*more\.jsonl"):
        Index.open(Corpus.at(corpus))


def test_the_index_is_built_once_and_again_when_it_or_the_corpus_changes(corpus, own_cache):
    def sources():
        index = Index.open(Corpus.at(corpus))
        found = [passage.source for passage in index.search(["callus"], ['NOT "', "NEAR("], 5)]
        index.close()
        return found

    assert sources() == ["notes.md"]
    (file,) = own_cache.glob("indexes/*/*")
    built = file.stat().st_mtime_ns
    assert (sources(), file.stat().st_mtime_ns) == (["notes.md"], built)
    file.write_bytes(file.read_bytes()[:5000])
    assert sources() == ["notes.md"]
    (corpus / "short.txt").write_text("Callus, callus.")
    assert sources() == ["short.txt", "notes.md"]


def test_a_pair_of_encoders_is_read_as_medcpt_is(tmp_path, bert):
    import torch
    import transformers

    def first_token(folder, *texts, most):
        tokens = transformers.AutoTokenizer.from_pretrained(folder)(
            *texts, truncation=True, max_length=most, return_tensors="pt"
        )
        with torch.no_grad():
            return transformers.AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0, 0]

    articles, query = save_tiny_text_encoder(tmp_path / "articles", seed=1), "a long query " * 10
    expected = first_token(bert, query, most=64) @ first_token(articles, "Title", "Text " * 200, most=512)
    np.testing.assert_allclose(
        Dense(f"{bert},{articles}").nearness(query, [("Title", "Text " * 200)]), [expected], 1e-4
    )


ARTICLE = """<PubmedArticle><MedlineCitation><PMID Version="1">{0}</PMID><Article>
<ArticleTitle>Imaging <i>viral</i> pneumonia</ArticleTitle><Abstract>
<AbstractText Label="AIM">To look.</AbstractText>
<AbstractText Label="RESULTS">Lobar consolidation over 2 cm<sup>2</sup> was seen (p &lt; 0.0{0}).</AbstractText>
</Abstract></Article><CommentsCorrectionsList><CommentsCorrections><PMID>9</PMID></CommentsCorrections>
</CommentsCorrectionsList></MedlineCitation></PubmedArticle>"""


def eutils(articles, errors=()):
    errors = {utility: list(replies) for utility, replies in dict(errors).items()}

    def answer(heard):
        fields = {name: value for name, (value,) in parse_qs(heard.body.decode()).items()}
        assert (fields["db"], fields["tool"]) == ("pubmed", "whyscan")
        if waiting := errors.get(heard.path):
            return waiting.pop()
        if heard.path == "/esearch.fcgi":
            numbers = [str(number) for number in range(articles)][: int(fields["retmax"])]
            return {"esearchresult": {"count": str(articles), "idlist": numbers}}
        numbers = fields["id"].split(",")
        assert len(numbers) <= 200
        return f"<?xml version='1.0'?><PubmedArticleSet>{''.join(map(ARTICLE.format, numbers))}</PubmedArticleSet>"

    return answer


def test_pubmed_gives_quotations_with_their_pmid(concepts, tmp_path, monkeypatch):
    with serving(eutils(1)) as pubmed, serving(chatting(knowing)) as server:
        monkeypatch.setenv("WHYSCAN_PUBMED_URL", pubmed.url)
        assert concepts(server.url, source=["--pubmed"]).status == 0
    (cited,) = found_in(tmp_path)["consolidation"].passages
    assert (cited["source"], cited["quotation"]) == ("PMID 0", "Lobar consolidation over 2 cm2 was seen (p < 0.00).")


def test_pubmed_is_asked_three_times_a_second_at_most_and_errors_with_status_200_are_no_results(monkeypatch):
    errors = {
        "/esearch.fcgi": ['{"esearchresult": {"ERROR": "Search Backend\nfailed"}}', {"error": "API rate limit"}],
        "/efetch.fcgi": ["<eFetchResult><ERROR>Down</ERROR></eFetchResult>", "<PubmedArticleSet><Pubmed"],
    }
    with serving(eutils(20_000, errors)) as server:
        monkeypatch.setenv("WHYSCAN_PUBMED_URL", server.url)
        found = PubMed().passages(topic := Topic("a) OR b[au]", "X-ray"))
        assert PubMed().passages(topic) == found
    assert len({passage.source for passage in found}) == 400
    assert len(server.heard) == 7
    assert parse_qs(server.heard[0].body.decode())["term"] == ["(a or b au x-ray) AND hasabstract"]
    assert np.diff([heard.at for heard in server.heard]).min() >= 1 / 3


def test_pubmed_that_keeps_failing_says_why(monkeypatch):
    with serving(lambda _: {"esearchresult": {"ERROR": "Database is not supported"}}) as server:
        monkeypatch.setenv("WHYSCAN_PUBMED_URL", server.url)
        monkeypatch.setenv("NCBI_API_KEY", "mine")
        with pytest.raises(WhyscanError, match="Database is not supported"):
            PubMed().passages(Topic("glioma", "MRI"))
    assert b"api_key=mine" in server.heard[0].body
