import unicodedata

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from whyscan import WhyscanError
from whyscan.knowledge.concepts import Concept, read_concepts

TEXT = """\
# written in an editor
- name: œdema
  classes: no
  positive: a swollen leg
- ring\xa0sign
- {name: 007, classes: [Yes, no]}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_an_editor_saves_it_and_values_stay_text(tmp_path, encoding):
    (tmp_path / "c.yaml").write_text(TEXT, encoding, newline="\r\n")
    assert read_concepts(tmp_path / "c.yaml", ["yes", "no"]) == (
        Concept(name="œdema", classes=("no",), positive="a swollen leg"),
        Concept(name="ring sign"),
        Concept(name="007", classes=("Yes", "no")),
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no list"),
        (b"name: spots", "holds no list"),
        (b"- name: a\n\t- name: b", "line 2"),
        (b"- name: a\n  postive: b", "concept 1 is not valid .postive"),
        (b"- classes: [a]", "concept 1 is not valid .name"),
        (b"- spots\n- Spots", "more than once"),
        (b"- {name: x, classes: c}", "names the class c"),
        ("- œdema".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "c.yaml").write_bytes(content)
    with pytest.raises(WhyscanError, match=rf"c\.yaml.*{message}"):
        read_concepts(tmp_path / "c.yaml", ["a", "b"])


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_any_name_comes_back_as_written(tmp_path, name):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump([{"name": name}], allow_unicode=True), "utf-8")
    assert read_concepts(tmp_path / "c.yaml", [])[0].name == unicodedata.normalize("NFC", name)
