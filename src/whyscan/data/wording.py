"""When two answers, or two questions, are the same."""

import re
import string
import unicodedata

from whyscan.data.records import name_key
from whyscan.errors import WhyscanError

MOST_LETTERS = 500
ARTICLES = ("a", "an", "the")
NUMBERS = {
    word: str(number)
    for number, word in enumerate(
        re.findall(
            r"\w+",
            "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
            "seventeen eighteen nineteen twenty",
        )
    )
}
# After these, and before these, `a` is a name and no article.
LETTERED = ("type", "grade", "class", "stage", "group", "category", "segment", "zone", "hepatitis", "vitamin")
SIGNS = ("+", "-", "or")
BOOLEANS = {"true": "yes", "y": "yes", "false": "no", "n": "no"}
_WORD = re.compile(
    r"\d+(?:[.,/]\d+)+"  # 2.5 is not 25
    r"|\+/-|[+<>\u2264\u2265%]|(?<![^\s(])-(?=\d)|(?<=\w)-(?![\w-])"  # ER+ is not ER-, and -5 is not 5
    rf"|[^\s{re.escape(string.punctuation)}\u2010-\u2027\u2264\u2265\u3001\u3002\ufffd]+"
)


def words(text: str) -> list[str]:
    """In lower case, without punctuation or articles, with number words as digits. The A of "type A" stays."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")
    found = _WORD.findall(re.sub(r"\ba-(?=\w)", "a", re.sub(r"(?<![\w.])\.(?=\d)", "0.", text)))
    return [
        NUMBERS.get(word, word.removesuffix(".0"))
        for before, word, after in zip(["", *found], found, [*found[1:], ""], strict=False)
        if word not in ARTICLES or not after or (word == "a" and (before in LETTERED or after in SIGNS))
    ]


def answer_key(answer: str) -> str:
    """Answers match if their keys do. A spreadsheet's TRUE, and Y, are yes."""
    key = joined(words(answer))
    return BOOLEANS.get(name_key(answer), key or name_key(answer))


def joined(some: list[str]) -> str:
    """Spaces count only between digits, so `X-ray`, `x ray` and `xray` are one."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(some))


def without_each(some: list[str]) -> list[str]:
    """A text for each word, that has all the others."""
    return [" ".join(some[:place] + some[place + 1 :]) for place in range(len(some))]


def plain_question(question: str) -> str:
    """What the text encoder reads: neither letter case nor a question mark changes an answer."""
    return name_key(question).strip(" ?.!")


def question_problem(question: str) -> str | None:
    if len(question) > MOST_LETTERS:
        return f"the question is above the limit of {MOST_LETTERS} characters"
    if not any(letter.isalnum() for letter in question):
        return "the question is empty"
    return "the question is not valid text" if re.search("[\ud800-\udfff]", question) else None


def check_question(question: object, which: str = "") -> str:
    problem = question_problem(question) if isinstance(question, str) else "the question is not text"
    if problem:
        raise WhyscanError(f"{(which + problem).capitalize()}. Ask in a few words, such as 'Which organ is this?'")
    return str(question)
