"""What a comparison says beside its table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import mode

from whyscan.api.auditing import audit_images
from whyscan.api.comparing.contest import Contest
from whyscan.api.comparing.trials import Run, Trial, Trials
from whyscan.classify.zero_shot import NO_IMAGE
from whyscan.data.records import TEST, VAL
from whyscan.errors import count


def on_fairness(runs: Mapping[str, Mapping[Trial, Run]]) -> list[str]:
    """Where the methods, by name, were not treated alike."""
    tried, said = defaultdict(list), defaultdict(list)
    usual = {trial: _usual_views([own[trial] for own in runs.values()]) for trial in next(iter(runs.values()))}
    for name, own in runs.items():
        tried[max(run.settings_tried for run in own.values())].append(name)
        for trial, run in own.items():
            views = [f"has {count(run.views, 'view')} of an image, not {usual[trial]}"] * (run.views != usual[trial])
            for caveat in run.caveats if NO_IMAGE in run.caveats else [*run.caveats, *views]:
                said[caveat].append(name)
    budgets = "; ".join(f"{number} for {', '.join(names)}" for number, names in sorted(tried.items(), reverse=True))
    notes = [
        "All methods had the same images, number of views and class weights, and no other labels. They chose "
        f"their settings on held-out training images, where there were enough, from so many: {budgets}."
    ]
    return notes + [f"{', '.join(dict.fromkeys(names))}: {caveat}." for caveat, names in said.items()]


def _usual_views(runs: Sequence[Run]) -> int:
    return mode([run.views for run in runs if NO_IMAGE not in run.caveats] or [1])


def on_the_scores(contest: Contest, trials: Trials) -> list[str]:
    largest, notes = max(trials.each, key=lambda trial: len(trial.training)), []
    training, scored = contest.images(largest.training), contest.images(largest.scored)
    audit = audit_images({image.digest for image in training.seen}, scored, training, cache=False).audit
    if leaked := audit.copy_of.keys() | audit.same_patient:
        notes.append(
            f"Leak: {len(leaked):,} of the {len(scored.cases):,} scored images copy an image of the largest training "
            "sample, or share its patient. That flatters methods that remember their cases."
        )
    if scored.unreadable:
        notes.append(f"{count(len(scored.unreadable), 'image')} could not be read: counted as wrong for all methods.")
    if trials.split == TEST:
        way = "with --split val" if VAL in contest.dataset.splits else "by cross-validation, with --split train"
        notes.append(f"The test score of a method that is chosen by this table flatters it. Choose {way}.")
    return notes
