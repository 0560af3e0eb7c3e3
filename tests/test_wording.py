"""Matching answers, the forms of questions, and which choices a question gets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyscan.answer.experience import Experience
from whyscan.answer.familiarity import is_familiar, topic_of
from whyscan.answer.forms import form_of
from whyscan.answer.questions import Questions
from whyscan.data.wording import answer_key
from whyscan.encoders.sentences import Sentences


@pytest.mark.parametrize(
    "same",
    [
        ("The Left Lung.", "left  lung"),
        ("two", "2", "2.0", "Two."),
        ("X-Ray", "x ray", "an xray"),
        ("Right Lung,Upper Left", "right lung, upper left"),
        ("2.5cm", "2.5 cm"),
        (".5", "0.5"),
        ("Yes", "TRUE", "y"),
        ("Type A dissection", "a type a dissection"),
    ],
)
def test_answers_match_whatever_their_case_punctuation_articles_and_number_words(same):
    assert len(set(map(answer_key, same))) == 1


def test_answers_that_mean_different_things_stay_apart():
    different = [
        "2.5",
        "25",
        "2-5",
        "-25",
        "<25",
        ">25",
        "ER+",
        "ER-",
        "ER",
        "A",
        "B",
        "hepatitis A",
        "hepatitis",
        "-",
        "?",
    ]
    different += [".5", "5", "+/-", "+", "A+", "A-lines", "lines", "type A dissection", "type dissection"]
    assert len(set(map(answer_key, different))) == len(different)


@pytest.mark.parametrize(
    ("kind", "question"),
    [
        ("yes/no", "Is the heart enlarged?"),
        ("yes/no", "does the picture contain liver"),
        ("yes/no", "Any fracture?"),
        ("yes/no", "When the patient is supine, is there an effusion?"),
        ("yes/no", "Is the mass 5 cm or larger?"),
        ("yes/no", "In this image, is there a mass which compresses the ventricle?"),
        ("yes/no", "Was contrast given or not?"),
        ("yes/no", "Can you see the liver?"),
        ("open", "Which organ is this?"),
        ("open", "In what plane is this?"),
        ("open", "What test or procedure would show it?"),
        ("open", "Describe the mass"),
        ("unclear", "Can you name the organ?"),
        ("unclear", "Organ?"),
    ],
)
def test_a_questions_form_is_recognised(kind, question):
    assert form_of(question).kind == kind


ANSWERS = ["yes", "no", "left", "right", "left kidney", "left lung", "liver", "CT", "MRI", "T1", "T2", "with contrast"]


def offered(question, rows=None):
    """Each choice as the answers that name it."""
    rows = rows or [("What is it?", answer) for answer in ANSWERS]
    texts, sentence = np.unique([text for text, _ in rows], return_inverse=True)
    asked = Questions(
        np.zeros(1), Sentences(texts.tolist(), np.ones((len(texts), 1)), ()), np.arange(len(rows)), sentence
    )
    known = Experience.of(asked, [answer for _, answer in rows])
    choices = known.choices(question, np.ones(1))
    return sorted(
        ["/".join(sorted(known.answers[n] for n in np.ravel(one))) for one in choices.known] + [*choices.unknown]
    )


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Is the liver enlarged?", ["no", "yes"]),
        ("Is this a CT or an MRI?", ["CT", "MRI"]),
        ("CT vs. MRI?", ["CT", "MRI"]),
        ("Which is bigger in this image,liver or left lung?", ["left lung", "liver"]),
        ("Which is smallest, the spleen, the left kidney or the liver?", ["left kidney", "liver", "spleen"]),
        ("Is this a T1 weighted or T2 weighted MRI?", ["T1", "T2"]),
        ("Is the cyst in the left or right kidney?", ["left/left kidney", "right"]),
        ("Is it the left lung or the left kidney?", ["left kidney", "left lung"]),
        ("Is the liver enlarged or shrunken in size?", ["enlarged", "shrunken"]),
        ("Is this a contrast CT or a plain CT?", ["contrast ct", "plain ct"]),
        ("Was it taken with or without contrast?", ["with contrast", "without contrast"]),
        ("Is there an effusion or a pneumothorax?", ["effusion", "no", "pneumothorax", "yes"]),
    ],
)
def test_a_closed_question_is_offered_its_options_alone(question, expected):
    assert offered(question) == expected


def test_an_open_question_is_never_offered_yes_or_no():
    assert offered("Which organ is this?") == sorted(ANSWERS[2:])


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("Is it benign?", ["N", "Y"]),
        ("Is it benign?", ["no", "present"]),
        ("Is there an effusion?", ["Yes, left", "Yes, right", "no"]),
        ("Left or right?", ["L", "R"]),
        ("Is it left or right?", ["bilateral", "left", "right"]),
        ("Is the dissection type A or type B?", ["type A", "type B"]),
        ("ER+ or ER-?", ["ER+", "ER-"]),
        ("What about an effusion?", ["no", "yes"]),
    ],
)
def test_every_answer_that_training_gave_again_and_again_can_be_given(question, answers):
    assert offered(question, [(question, answer) for answer in answers] * 3) == answers


def test_a_stray_answer_does_not_open_a_yes_no_question():
    assert offered("Is it midline?", [("Is it midline?", answer) for answer in ("yes", "yes", "midline")]) == [
        "no",
        "yes",
    ]


def test_only_fillers_leave_a_question_the_same():
    assert topic_of("Does the picture contain lungs?") == topic_of("is there a lung")
    different = [
        *("Is there a lung?", "Is there lung cancer?", "Where is the lung?", "Is the lung unhealthy?"),
        *("Is there a left effusion?", "Is there a right effusion?", "Is it over 6 mm?", "Is it over 30 mm?"),
        *("Is the liver bigger than the heart?", "Is the heart bigger than the liver?"),
    ]
    assert len(set(map(topic_of, different))) == len(different)


def test_a_new_word_takes_a_closer_match_and_a_negation_is_never_new():
    known = ["Does the picture contain liver?", "Is the lung healthy?"]
    assert is_familiar("Can you see the liver?", known, 0.7)
    assert not is_familiar("Can you see the liver?", known, 0.4)
    assert not is_familiar("Does the picture contain pancreas?", known, 0.7)
    assert is_familiar("Is the lung healthy or not?", known, 0.95)
    for question in ("Is the lung not healthy?", "Isn't the lung healthy?", "Is the left lung healthy?"):
        assert not is_familiar(question, known, 0.95)


PIECES = ["is", "or", "vs", ",", "?", "(", ")", "the", "no", "yes", "in", "this", "which", "you", "ct", "-", "2.5", "a"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=9).map(" ".join))
def test_any_text_is_offered_a_choice(question):
    found = offered(question)
    assert found
    assert all(found)
