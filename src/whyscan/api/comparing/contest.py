"""What comparing classifiers and comparing answerers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from pydantic import BaseModel

from whyscan.api.auditing import NothingReadableError
from whyscan.api.comparing.entrants import Entrant
from whyscan.api.comparing.trials import Run, Trial
from whyscan.api.surveying import Surveyed, SurveyedQuestions
from whyscan.classify.registry import MethodChoice
from whyscan.data.records import Case, Dataset
from whyscan.errors import UnreadableImageError
from whyscan.images.reading import Reading
from whyscan.settings import Runtime


class Contest(ABC):
    def __init__(self, dataset: Dataset, reading: Reading, runtime: Runtime) -> None:
        self.dataset, self.reading, self.runtime = dataset, reading, runtime
        self._surveys: dict[tuple[int, ...], Surveyed | SurveyedQuestions] = {}

    @property
    @abstractmethod
    def usual_methods(self) -> Sequence[str]:
        """The default one first."""

    @abstractmethod
    def kind_of(self, method: MethodChoice) -> type[BaseModel]: ...

    @abstractmethod
    def check(self, entrant: Entrant) -> None:
        """Refuse a wrong option, before any image is read."""

    @abstractmethod
    def run(self, entrant: Entrant, trial: Trial) -> Run: ...

    @abstractmethod
    def encoding_seconds(self, runs: Sequence[tuple[Entrant, Trial]]) -> float: ...

    def read(self, cases: Sequence[Case]) -> Surveyed | SurveyedQuestions:
        if (key := tuple(map(id, cases))) not in self._surveys:
            kind = SurveyedQuestions if cases[0].asked else Surveyed
            self._surveys[key] = kind.of(cases, self.reading, cache=self.runtime.cache)
        return self._surveys[key]

    def images(self, cases: Sequence[Case]) -> Surveyed:
        read = self.read(cases)
        return read.images if isinstance(read, SurveyedQuestions) else read

    def unreadable(self, cases: Sequence[Case]) -> list[UnreadableImageError]:
        if not (images := self.images(cases)).cases:
            raise NothingReadableError(cases[0].split, images.unreadable)
        return images.unreadable

    def data_of(self, trial: Trial) -> list[object]:
        """All of it that a result depends on. Paths have no say."""
        found: list[object] = [trial.seed, self.read(trial.training).groups.tolist()]
        for cases in (trial.training, trial.scored):
            images = self.images(cases)
            digests = {case.source: image.digest for case, image in zip(images.cases, images.seen, strict=True)}
            found.append([(digests.get(case.source), case.label, dict(case.concepts), case.asked) for case in cases])
        return found
