"""What a short phrase names: something to see, anatomy, a diagnosis or a normal class."""

import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files

import yaml

from whyscan.knowledge.terms import terms


def can_be_seen(name: str, given: Collection[str]) -> bool:
    """Not a symptom, test, treatment or diagnosis, and more than anatomy or the `given` terms of the question."""
    own = set(terms(name))
    telling = own - set(given) - _terms("vague") - _terms("filling") - _terms("anatomy")
    disease = any(map(_is_disease, name.split()))
    head = name.partition(" of ")[0].split()[-1]
    adjective = re.search(r"(?:ous|ic|al|ar|ed|ive|ense|enhancing)$", head) and head not in words_of("seen")
    return bool(telling) and own.isdisjoint(_terms("unseen")) and not disease and not adjective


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


def same_kind(one: str, other: str) -> bool:
    """Whether they are alike and end in the same thing: "mass effect" is no kind of mass."""
    heads = (core(re.split(" (?:of|in) ", name)[0])[-1:] for name in (one, other))
    return alike(one, other) and next(heads) == next(heads)


def as_a_condition(name: str) -> str:
    """A class called "pituitary" is not the gland, but something wrong with it."""
    return f"a {name} lesion" if {*terms(name)} <= _terms("anatomy") else name


def specific(name: str) -> list[str]:
    """The terms by which a text names a class or a finding: of "glioma tumor", only the first."""
    return [term for term in terms(name) if term not in _terms("vague")] or terms(name)


def is_normal(name: str) -> bool:
    """Of such a class, the findings are that there are none."""
    denial = re.match(r"(?:no|not|without)\b|non[ -]\w+$|no(?:tumou?r|finding)", name)
    return bool(denial) or _terms("normal").issuperset(specific(name))


def _is_disease(word: str) -> bool:
    return bool(re.search(r"(?:omas?|itis|pathy|[oa]sis|emia)$", word)) and word not in words_of("seen")


@cache
def words_of(kind: str) -> frozenset[str]:
    return frozenset(yaml.safe_load(files(__package__).joinpath("words.yaml").read_text("utf-8"))[kind].split())


@cache
def _terms(kind: str) -> frozenset[str]:
    return frozenset(terms(" ".join(words_of(kind))))
