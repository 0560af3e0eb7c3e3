"""An answerer's figures as words, the same in the terminal, the card and the report."""

from whyscan.answer.description import AnswerDescription
from whyscan.encoders.download import without_path
from whyscan.errors import count
from whyscan.evaluate.answers import AnswerEvaluation, Part
from whyscan.report.wording import accuracy, backbone_name, of_a_volume, percent

HEADER = ("Questions", "n", "Accuracy", "Blind")
BLIND = "Blind is a model that is trained and run without the images."
MOST_CATEGORIES = 20
PARTS = {
    "open": "Open",
    "closed": "Closed",
    "new_images": "About a new image",
    "new_questions": "New as image and question",
}


def measures(evaluation: AnswerEvaluation) -> list[tuple[str, ...]]:
    """The parts that are new to the model are shown only where some questions are not."""
    hidden = () if evaluation.counts["seen_images"] else ("new_images", "new_questions")
    parts = {PARTS[name]: part for name, part in evaluation.parts.items() if name not in hidden}
    return [_row(name, part) for name, part in ({"All": evaluation.overall} | parts).items()]


def categories(evaluation: AnswerEvaluation) -> list[tuple[str, ...]]:
    rows = [_row(*item) for item in evaluation.categories.items()]
    more = len(rows) - MOST_CATEGORIES
    return rows[:MOST_CATEGORIES] + [(f"and {more:,} more, in --json", "", "", "")] * (more > 0)


def model_facts(description: AnswerDescription) -> list[tuple[str, str]]:
    training, graph, options = description.training, description.graph, description.options
    weight = options.get("head_weight")
    used = options["latent_prompt"] and options["prior_knowledge"] and weight != 0
    return [
        (
            "Method",
            f"{description.method}, preset {description.preset}"
            + (f", head weight {weight}" if weight is not None else ""),
        ),
        ("Backbone", backbone_name(description.backbone)),
        ("Text encoder", without_path(options["text_encoder"])),
        (
            "Trained on",
            f"{count(training.questions, 'question')} with {count(len(description.answers), 'answer')}, about "
            f"{count(training.images, 'image')} in {count(training.groups, 'group')}, with seed {training.seed}",
        ),
        ("Of a volume", of_a_volume(description.reading)),
        ("Graph", f"{count(graph.nodes, 'node')} and {count(graph.edges, 'edge')}, {graph.source}" if used else "None"),
        (
            "Probabilities",
            "Not calibrated: no questions were held out"
            if description.calibration is None
            else "Calibrated on questions about held-out training images. They assume the prevalence that "
            "each answer has in training",
        ),
        ("Status", "A reply is ok if every other answer is ruled out, and training asked the question of such images"),
    ]


def _row(name: str, part: Part | None) -> tuple[str, ...]:
    return (name, f"{part.n:,}", accuracy(part), percent(part.blind_accuracy)) if part else (name, "0", "", "")
