"""What an English question's form allows as an answer: yes or no, one of its options, or anything else."""

import re
from dataclasses import dataclass
from typing import Literal

from whyscan.data.wording import joined, words


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


VERBS = word_set("is are was were am do does did can could has have had should would will may might isn aren doesn")
ASKING = word_set("what which where when why who whose how")
COMMANDS = word_set("name describe list identify state count tell give specify locate explain")
LINKS = word_set("in on of at to for from by than near relative compared as that")
STEM = VERBS | LINKS | word_set("this it these they there")
NEGATIONS = word_set("no non not")
OR = word_set("or vs versus")
# "Is there an effusion or a pneumothorax?" is as often answered with no.
EXISTENCE = word_set("there any anything evidence sign signs either contain contains see can")
BOUND = re.compile(r"\d\S* (\S+ )?or (more|less|fewer|larger|smaller|bigger|greater|higher|lower|above|below|older)$")


@dataclass(frozen=True)
class Option:
    text: str
    keys: tuple[str, ...]
    """Of the answers that would name it, such as `left` and `left kidney` in "the left or right kidney"."""
    whole: bool = False
    """Commas mark it off, so the first key is sure, and the others are for when that is no known answer."""


YES_NO = (Option("yes", ("yes",)), Option("no", ("no",)))


@dataclass(frozen=True)
class Form:
    kind: Literal["yes/no", "either/or", "open", "unclear"]
    options: tuple[Option, ...] = ()

    def allows(self, key: str) -> bool:
        if self.options:
            return any(key in option.keys for option in self.options)
        return self.kind == "unclear" or key not in ("yes", "no")


def form_of(question: str) -> Form:
    question = re.sub(r"\((?![^()]*\b(or|vs)\b)[^()]*\)", " ", question)  # an aside, unless it lists the options
    pieces = re.split(r"[,:;?()]|\.(?!\d)| - ", re.sub(r"\b(vs)\.|\band/or\b", r"\1 ", question, flags=re.I))
    clauses = [found for piece in pieces if (found := words(piece))]
    if not clauses:
        return Form("unclear")
    # "In this image, is ...": the question starts at its verb.
    start = next((n for n, clause in enumerate(clauses) if _asks(clause)), 0)
    first, *rest = clauses[start:]
    said = [word for clause in (first, *rest) for word in clause]
    request = first[1:2] == ["you"] and bool((COMMANDS | ASKING) & {*first[2:5]})
    closed = first[0] in VERBS | {"any", "anything"} and not request and "what" not in first
    if re.search(r"\b(yes or no|or not?$)", " ".join(said)) or (closed and BOUND.search(" ".join(said))):
        return Form("yes/no", YES_NO)
    is_open = not closed and not request and bool(ASKING & {*first} or first[0] in COMMANDS)
    if options := _options(rest if is_open or request else [first, *rest]):
        either = closed and EXISTENCE & {*said[: min(said.index(word) for word in OR if word in said)]}
        return Form("either/or", options + YES_NO * bool(either))
    return Form("yes/no", YES_NO) if closed else Form("open" if is_open else "unclear")


def _asks(clause: list[str]) -> bool:
    """Not so "When the patient is supine"."""
    if clause[0] in ("when", "where") and not VERBS.intersection(clause[1:2]):
        return False
    return clause[0] in VERBS or bool(ASKING & {*clause})


def _options(clauses: list[list[str]]) -> tuple[Option, ...]:
    """The list runs up to the end of the clause that has the last "or"."""
    end = max((n + 1 for n, clause in enumerate(clauses) if OR & {*clause}), default=0)
    begin = max((n for n, clause in enumerate(clauses[:end]) if clause[0] in VERBS), default=0)
    text = " or ".join(" ".join("or" if word in OR else word for word in clause) for clause in clauses[begin:end])
    parts = [found for part in re.split(r"\bor\b", text) if (found := part.split())]
    parts = [part for part in parts if not (len(part) == 3 and part[0] == "in" and part[1] == "this")]
    if len(parts) < 2:
        return ()
    first, *others = parts
    marked = first[0] not in VERBS
    # "T1 weighted or T2 weighted": a word that both have names neither.
    shared = first[-1] in others[0][1:] and len(first) > 1 and first[-2] not in STEM
    shared &= others[0][0] not in NEGATIONS or others[0][1:2] != first[-1:]
    before = -2 - others[0][1:].index(first[-1]) if shared else -1
    stems = [first, first[:-1]] if shared else [first]
    heads = [stem[-n:] for stem in stems for n in range(len(stem), 0, -1) if not shared or stem[-n:] != first[-1:]]
    last = _core(others[-1])
    tails = [last[start:stop] for start in range(1, len(last)) for stop in range(start + 1, len(last) + 1)]
    shown = first if marked else [word for word in first[before:] if word not in STEM] or first[-1:]
    options = [_option(shown, [*heads, *(head + tail for head in heads[-3:] for tail in tails)], marked)]
    for part in others:
        bare = part[1:] if part[0] in LINKS else part
        lead = [first[-2], *part] if first[-2:-1] and first[-2] in LINKS else part  # "in the bowel or the vessels"
        starts = [phrase[:n] for phrase in (part, bare, lead) for n in range(len(phrase), 0, -1)]
        # "the left lung or the left kidney": nor does `left`.
        starts = [phrase for phrase in starts if phrase == part or phrase != first[-2:-1]]
        options.append(_option(_core(part), [*starts, *(part + tail for tail in tails)], marked))
    return tuple(options)


def _core(part: list[str]) -> list[str]:
    """Without what follows an option, as in "irregular in contour"."""
    return part[: next((n for n, word in enumerate(part) if n and word in LINKS), len(part))]


def _option(shown: list[str], phrases: list[list[str]], whole: bool) -> Option:
    keys = dict.fromkeys(joined(phrase) for phrase in (shown, *phrases))
    return Option(" ".join(shown), tuple(key for key in keys if key not in ("yes", "no")), whole)
