"""From a language model's reply to the names of findings, and from those to the sentences that state them."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from importlib.resources import files

import yaml

from whyscan.knowledge.language.chat import Said
from whyscan.knowledge.terms import terms

MOST_WORDS = 5
MOST_LISTED = 30
SLACK = 2  # other words that may stand among those of a finding

_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_JSON_KEY = re.compile(r'```\w*|"(?:description|explanation|reason\w*)"\s*:\s*"[^"]*"|"[^"\n]{1,40}"\s*:')
_LEAD_IN = re.compile(
    r"^(?:(?:with|an?|the|possible|(?:presence|evidence|signs?|areas?) of|.*(?:such as|includ\w+)) +)+"
)
_ASIDE = re.compile(r"\([^()]*\)|(?<=\w) \d[\d.\s\u00d7x]*[cm]m\b")  # brackets, and a size
_SEPARATOR = re.compile(r'[,;"\[\]{}]|\b(?:and|or) ')
_NAME = re.compile(r"[^\W\d_][\w' /-]*")
_CLAUSE_END = re.compile(r"[;:]|\b(?:but|however|although|whereas|while|apart from|except)\b", re.IGNORECASE)
_DENIED_AFTER = re.compile(
    r"\b(?:no|not|never|neither|nor|without|absence|lack\w*|free of|negative for|resolution|rules? out|unlike)\b",
    re.IGNORECASE,
)
_DENIED_BEFORE = re.compile(
    r"\b(?:is|are|was|were|has|have|had)\s+(?:\w+ly\s+|been\s+)?"
    r"(?:not|never|absent|resolved|disappeared|excluded|ruled out|rare|uncommon|unusual|atypical)\b|\brarely\b",
    re.IGNORECASE,
)


def listed(said: Said, most_words: int = MOST_WORDS) -> list[str]:
    """The items of a list with commas, bullets or JSON. A sentence that is half prose is no list, and is left out."""
    text = said.aloud[:20_000] if said.whole else re.sub(r"[^,;\n]*$", "", said.aloud[:4000])
    names: dict[tuple[str, ...], str] = {}
    for line in _JSON_KEY.sub("", text).splitlines():
        if bullet := _BULLET.match(line):  # "1. **Edema**: fluid around it"
            line = re.split(r":| [-\u2013\u2014] ", line[bullet.end() :])[0]
        for sentence in re.split(r"[.!?](?:\s|$)", _ASIDE.sub("", line.rpartition(":")[2])):
            pieces = (piece.strip(" \t*`'_").lower().split() for piece in _SEPARATOR.split(sentence))
            items = [_LEAD_IN.sub("", " ".join(words)) for words in pieces if words]
            short = [item for item in items if _is_name(item, most_words)]
            for name in short if len(short) > len(items) / 2 else ():
                names.setdefault(tuple(sorted(terms(name))), name)
    return [name for key, name in names.items() if key][:MOST_LISTED]


def _is_name(item: str, most_words: int) -> bool:
    return (
        bool(_NAME.fullmatch(item)) and len(words := item.split()) <= most_words and _words("prose").isdisjoint(words)
    )


def can_be_seen(name: str, given: Collection[str]) -> bool:
    """Not a symptom, test, treatment or diagnosis, and more than anatomy or the `given` terms of the question."""
    own = set(terms(name))
    telling = own - set(given) - _terms("vague") - _terms("filling") - _terms("anatomy")
    diseases = {term for word in name.split() if _is_disease(word) for term in terms(word)}
    head = name.partition(" of ")[0].split()[-1]
    adjective = re.search(r"(?:ous|ic|al|ar|ed|ive|ense|enhancing)$", head) and head not in _words("seen")
    return bool(telling) and own.isdisjoint(_terms("unseen")) and not diseases and not adjective


def core(name: str) -> list[str]:
    """The terms that a text must have to state a finding. Of "cystic changes", the first is enough."""
    return [term for term in terms(name) if term not in _terms("filling")] or terms(name)


def pictures(text: str) -> bool:
    """Whether it speaks of what an image shows."""
    return not _terms("picturing").isdisjoint(terms(text))


def alike(one: str, other: str) -> bool:
    """Whether one is the other with more detail, as "lobar consolidation" is of "consolidation"."""
    shorter, longer = sorted(({*core(one)}, {*core(other)}), key=len)
    return shorter <= longer and not shorter <= _terms("vague") | _terms("anatomy")


def as_a_condition(name: str) -> str:
    """A class called "pituitary" is not the gland, but something wrong with it."""
    return f"a {name} lesion" if {*terms(name)} <= _terms("anatomy") else name


def states(sentence: str, wanted: Sequence[str], slack: int = SLACK) -> bool:
    """Whether the terms stand close together, in a part of the sentence that does not deny them."""
    for clause in _CLAUSE_END.split(sentence):
        if _DENIED_BEFORE.search(clause):
            continue
        found, width = terms(_DENIED_AFTER.split(clause)[0]), len(wanted) + slack
        if any({*found[start : start + width]}.issuperset(wanted) for start in range(len(found))):
            return True
    return False


def specific(name: str) -> list[str]:
    """The terms by which a text names a class or a finding: of "glioma tumor", only the first."""
    return [term for term in terms(name) if term not in _terms("vague")] or terms(name)


def is_normal(name: str) -> bool:
    """Of such a class, the findings are that there are none."""
    return bool(re.match(r"(?:no|non|not|without)\b|no(?:tumou?r|finding)", name)) or {*specific(name)} <= _terms(
        "normal"
    )


def _is_disease(word: str) -> bool:
    return bool(re.search(r"(?:omas?|itis|pathy|[oa]sis|emia)$", word)) and word not in _words("seen")


@cache
def _words(kind: str) -> frozenset[str]:
    return frozenset(yaml.safe_load(files(__package__).joinpath("words.yaml").read_text("utf-8"))[kind].split())


@cache
def _terms(kind: str) -> frozenset[str]:
    return frozenset(terms(" ".join(_words(kind))))
