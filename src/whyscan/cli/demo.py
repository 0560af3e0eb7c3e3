"""`whyscan demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import command, say
from whyscan.settings import DEFAULT_BACKBONE, Runtime


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="A new folder. By default, whyscan-demo.")
    ] = None,
    backbone: shared.Backbone = DEFAULT_BACKBONE,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
    ray: shared.Ray = None,
) -> None:
    """Do the whole job on synthetic images, and save a report."""
    from whyscan.api.demo import EXPLANATION, QUESTION, SYNTHETIC, run_demo
    from whyscan.cli.ask import show_reply
    from whyscan.cli.results import show, show_concepts

    done = run_demo(output, backbone, Runtime(device, precision, not no_cache, ray))
    show_concepts(done.model)
    show(done.evaluation)
    say()
    show(done.answers)
    say()
    say(command("ask", done.report.parent / "answerer", done.image, QUESTION))
    show_reply(done.reply)
    say()
    say(SYNTHETIC)
    say("For your own images, put each class in a folder of its own inside one folder, and run:")
    say(f"  {command('train', 'YOUR_FOLDER', '-o', 'my-model')}")
    say()
    say(f"One verdict, explained: {done.report.resolve().with_name(EXPLANATION)}")
    say(f"Report: {done.report.resolve()}")
