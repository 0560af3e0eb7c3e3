"""`whyscan ask`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from whyscan.cli import options as shared
from whyscan.cli.terminal import command, finish, say, say_json, say_table
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.settings import Runtime

if TYPE_CHECKING:
    from whyscan.answer.reply import Reply

LEAST_SHOWN = 0.01


def ask(
    model: shared.ModelFolder,
    image: shared.OneImage,
    question: Annotated[str, Argument(metavar="QUESTION", help="In English, in quotation marks.")],
    json: shared.Json = False,
    backbone: shared.MovedBackbone = None,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
    ray: shared.Ray = None,
) -> None:
    """Answer a question about an image."""
    from whyscan.api.model import Model
    from whyscan.api.models import open_model
    from whyscan.data.wording import check_question

    check_question(question)
    if not image.exists():
        raise WhyscanError(f"{image} does not exist. Give an image, and then the question.")
    loaded = open_model(model, None, backbone)
    if isinstance(loaded, Model):
        raise WhyscanError(
            f"{model} is a classifier, and answers no questions. Use: {command('predict', model, image)}"
        )
    reading = loaded.description.reading.but(series, slice, window)
    (reply,) = loaded.replies([image], [question], Runtime(device, precision, not no_cache, ray), reading)
    if json:
        say_json(reply.as_json())
    elif not reply.error:
        show_reply(reply)
    finish([UnreadableImageError(str(image), reply.error)] if reply.error else [])


def show_reply(reply: Reply) -> None:
    from whyscan.report.trust_wording import doubt
    from whyscan.report.wording import probability

    if reply.reason:
        say(doubt(reply.reason, reply.answer, reply.candidates))
    if reply.reason in ("unfamiliar question", "rare question"):
        say(f"The nearest training question: {reply.nearest_question}")
    if reply.status == "unfamiliar":
        return
    say(f"{reply.answer} ({probability(reply.probability or 0)})" + (f", on {reply.slice}" if reply.slice else ""))
    others = [other for other in reply.alternatives if other.probability >= LEAST_SHOWN]
    if others:
        say("Otherwise: " + ", ".join(f"{other.answer} ({probability(other.probability)})" for other in others))
    if reply.support:
        say("Supported by these training cases:")
        say_table([(case.question, case.answer, case.path or f"image {case.digest[:12]}") for case in reply.support])
