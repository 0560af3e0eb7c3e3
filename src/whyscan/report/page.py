"""Reports and explanations, each as one HTML file that loads nothing from outside and names no file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from whyscan.answer.description import AnswerDescription
from whyscan.classify.description import Description
from whyscan.evaluate import curves
from whyscan.evaluate.answers import AnswerEvaluation
from whyscan.evaluate.comparison import Comparison
from whyscan.evaluate.evaluation import Evaluation
from whyscan.evaluate.interventions import intervene
from whyscan.explain.account import Account
from whyscan.outputs import whole_file
from whyscan.report import answer_wording, comparison, concepts, explanation_wording, pictures, trust_wording, wording
from whyscan.report.provenance import Provenance, versions
from whyscan.settings import NOT_A_DEVICE

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("whyscan.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {
    "wording": wording,
    "answer_wording": answer_wording,
    "concepts": concepts,
    "trust": trust_wording,
    "told": explanation_wording,
    "address": pictures.address,
    "versions": versions,
    "not_a_device": NOT_A_DEVICE,
}


def report_page(
    description: Description | AnswerDescription,
    evaluation: Evaluation | AnswerEvaluation,
    provenance: Provenance,
    shown: Mapping[int, pictures.Shown],
) -> str:
    """Without pictures, that of an answerer quotes no question or answer, since those too can name a patient."""
    from whyscan.report import plots  # an explanation does without Matplotlib

    own: dict[str, Any] = {"evaluation": evaluation, "provenance": provenance, "shown": shown, "plots": plots}
    if isinstance(evaluation, Evaluation):
        seed = description.training.seed
        own["interventions"] = intervene(evaluation.judged, evaluation.labels, evaluation.groups, seed)
        own["roc"] = curves.roc_curves(evaluation.labels, evaluation.probabilities)
        own["embedding"] = curves.embedding(evaluation.judged, evaluation.labels, seed)
    return _page("classes.html" if isinstance(evaluation, Evaluation) else "answers.html", description, own)


def write_explanation(
    output: Path,
    description: Description | AnswerDescription,
    account: Account,
    cases: Mapping[int, Image.Image] | None,
) -> None:
    """`cases` are the similar cases' pictures, if those are wanted."""
    write_page(output, _page("explanation.html", description, {"account": account, "cases": cases}))


def write_comparison(output: Path, found: Comparison, provenance: Provenance) -> None:
    from whyscan.report import plots

    own = {"found": found, "provenance": provenance, "tables": comparison, "plots": plots}
    write_page(output, TEMPLATES.get_template("comparison.html").render(own, facts=list(found.facts)))


def explanation_fragment(account: Account) -> str:
    """For a notebook, whose own page it leaves as it is."""
    return TEMPLATES.get_template("fragment.html").render(account=account, cases=None)


def _page(template: str, description: Description | AnswerDescription, own: dict[str, Any]) -> str:
    facts = (
        wording.model_facts(description)
        if isinstance(description, Description)
        else answer_wording.model_facts(description)
    )
    return TEMPLATES.get_template(template).render(own, description=description, facts=facts)


def write_page(output: Path, page: str) -> None:
    with whole_file(output) as partial:
        partial.write_text(page, "utf-8")
