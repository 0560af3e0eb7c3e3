"""Each method in each trial: the estimate, the fits that are not done yet, and the table."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from whyscan.api.answer_fitting import AnswerRecipe
from whyscan.api.comparing import notes
from whyscan.api.comparing.answerers import Answerers
from whyscan.api.comparing.classifiers import Classifiers
from whyscan.api.comparing.contest import Contest
from whyscan.api.comparing.entrants import Entrant, entrants
from whyscan.api.comparing.memory import Memory
from whyscan.api.comparing.trials import Plan, Run, Trial, plan_trials
from whyscan.api.recipe import Recipe
from whyscan.api.training import Selection
from whyscan.classify.registry import MethodChoice
from whyscan.data.records import Dataset
from whyscan.encoders.download import without_path
from whyscan.encoders.engines import EngineChoice
from whyscan.errors import WhyscanError, count
from whyscan.evaluate.comparison import Comparison, Result, Row, measures
from whyscan.learn.cost import duration
from whyscan.progress import each_message_once, log, track
from whyscan.settings import Runtime

# Seconds, for all of a method's fits. A slower one runs only if it is named.
LONGEST, LONGEST_THROUGH_BACKBONE = 3600, 120


@each_message_once()
def compare(
    dataset: Dataset,
    recipe: Recipe | AnswerRecipe,
    methods: Sequence[MethodChoice] | None,
    plan: Plan,
    runtime: Runtime,
) -> Comparison:
    """The recipe's options go to each method that has them, and its seed is the first."""
    contest = (
        Classifiers(dataset, recipe, runtime) if isinstance(recipe, Recipe) else Answerers(dataset, recipe, runtime)
    )
    listed = entrants(contest.usual_methods if methods is None else methods, recipe.options, contest.kind_of)
    for entrant in listed:
        contest.check(entrant)
    trials = plan_trials(contest.dataset, plan, recipe.seed, recipe.reading, cache=runtime.cache)
    lost = {str(error): error for trial in trials.each for error in contest.unreadable(trial.training)}
    Selection(skip_unreadable=plan.skip_unreadable).check_readable([*dataset.unreadable, *lost.values()])
    lost |= {str(error): error for trial in trials.each for error in contest.unreadable(trial.scored)}

    runs = {entrant.name: {trial: contest.run(entrant, trial) for trial in trials.each} for entrant in listed}
    left_out = _too_slow(runs) if methods is None else []
    said = [_without(left_out, runs)] if left_out else []
    listed = [entrant for entrant in listed if entrant.name not in left_out]
    runs = {entrant.name: runs[entrant.name] for entrant in listed}
    for note in said:
        log.info("%s", note)
    results = _results(contest, listed, trials.each, runs)

    first = [trial for trial in trials.each if (trial.amount, trial.seed) == (trials.each[0].amount, recipe.seed)]
    scored = [case for trial in first for case in trial.scored]
    engine = EngineChoice.make(runtime.device, runtime.precision).key
    return Comparison(
        rows=[row for name in runs for row in _rows(contest, name, runs[name], results[name])],
        scored=scored,
        split=trials.split,
        grouped_by=dataset.grouped_by(scored),
        notes=[*notes.on_fairness(runs), *said, *notes.on_the_scores(contest, trials)],
        facts=[
            ("Backbone", without_path(recipe.backbone or "The preset's")),
            ("Preset", recipe.preset),
            ("Engine", engine),
        ],
        unreadable=[*dataset.unreadable, *trials.unreadable, *lost.values()],
    )


def _seconds(runs: Mapping[Trial, Run]) -> float:
    return sum(run.seconds for run in runs.values())


def _too_slow(runs: Mapping[str, Mapping[Trial, Run]]) -> list[str]:
    """The first method stays, whatever it takes."""
    return [
        name
        for name, own in list(runs.items())[1:]
        if _seconds(own) > (LONGEST_THROUGH_BACKBONE if any(run.through_backbone for run in own.values()) else LONGEST)
    ]


def _without(names: Sequence[str], runs: Mapping[str, Mapping[Trial, Run]]) -> str:
    times = ", ".join(f"{name} ({duration(_seconds(runs[name]))})" for name in names)
    return f"Left out as too slow on this computer: {times}. To run them, name them in --methods."


def _results(
    contest: Contest, listed: Sequence[Entrant], trials: Sequence[Trial], runs: Mapping[str, Mapping[Trial, Run]]
) -> dict[str, dict[Trial, Result]]:
    """Trial by trial, so that the methods share its features."""
    memory = Memory(cache=contest.runtime.cache)
    known = {name: {trial: memory.get(run.key) for trial, run in own.items()} for name, own in runs.items()}
    results = {name: {trial: found for trial, found in own.items() if found} for name, own in known.items()}
    waiting = [(entrant, trial) for trial in trials for entrant in listed if trial not in results[entrant.name]]
    if done := len(trials) * len(listed) - len(waiting):
        log.info(
            "%d of %d fits are taken from an earlier run of the same data, settings and code.",
            done,
            done + len(waiting),
        )
    if waiting:
        encoding, fitting = contest.encoding_seconds(waiting), sum(runs[one.name][t].seconds for one, t in waiting)
        log.info(
            "%s will take about %s%s.%s",
            count(len(waiting), "fit"),
            duration(encoding + fitting),
            f", of which {duration(encoding)} go into encoding images" * (encoding > 2),
            " If it is stopped, the same command goes on from there." * contest.runtime.cache,
        )
    for entrant, trial in track(waiting, "Comparing"):
        run = runs[entrant.name][trial]
        try:
            results[entrant.name][trial] = result = run.start()
        except WhyscanError as error:
            which = f"{entrant.name} failed on {len(trial.training):,} cases with seed {trial.seed}"
            raise WhyscanError(f"{which}. {error}") from error
        memory.put(run.key, result)
    return results


def _rows(contest: Contest, name: str, runs: Mapping[Trial, Run], results: Mapping[Trial, Result]) -> list[Row]:
    rows = []
    for amount, group in groupby(runs, lambda trial: trial.amount):
        trials, seeds = list(group), {}
        for seed, own in groupby(trials, lambda trial: trial.seed):
            folds = list(own)
            seeds[seed] = measures([case for fold in folds for case in fold.scored], [results[fold] for fold in folds])
        size = round(sum(len(contest.read(trial.training).cases) for trial in trials) / len(trials))
        rows.append(Row(name, amount, size, seeds, runs[trials[0]].settings_tried, runs[trials[0]].views))
    return rows
