"""Puts suites to a reader, keeping every answer as it comes, so that a run can stop anywhere and go on later."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from snapframes.bench.asking import Answer
from snapframes.bench.conditions import Condition
from snapframes.bench.readings import NOT_ASKED, REFUSED, Reading, blank_reading
from snapframes.bench.showing import Showing, budget_of, needs_summarizer, show
from snapframes.bench.suites.question import Question
from snapframes.bench.suites.suite import Suite
from snapframes.profiles.profile import Profile
from snapframes.providers.failures import Failure, ProviderError

# By question: its answer, or why it got none.
Outcomes = dict[str, Answer | str]

# A wrong key, model or address, or no credit: every other request would fail alike.
_HOPELESS_STATUSES = (401, 402, 403, 404)
_MOST_FAILURES_IN_A_ROW = 3


@dataclass(slots=True)
class Job:
    """Where a model has yet to write the summary, `showing` has no pieces, and its tokens are the budget."""

    suite: Suite
    condition: Condition
    showing: Showing
    reading: Reading

    def batches(self, size: int) -> list[Sequence[Question]]:
        """What is still to be asked. An error is tried again; a refusal is a result."""
        failures = self.reading.failures
        pending = [question for question in self.suite.questions if failures.get(question.id, REFUSED) != REFUSED]
        return [pending[start : start + size] for start in range(0, len(pending), size)]


class Reader(Protocol):
    """`batch` is the most questions that it takes at once."""

    batch: int

    def label(self, showing: Showing) -> tuple[str, str]:
        """Who reads this, and how."""

    def check(self, suite: Suite, condition: Condition) -> None:
        """Raises if it cannot read this."""

    def answer(self, job: Job, questions: Sequence[Question]) -> Outcomes: ...


class Run:
    """`readings` holds those of earlier runs too. `save` is given them all whenever one changes."""

    def __init__(
        self, reader: Reader, earlier: Iterable[Reading] = (), save: Callable[[list[Reading]], object] | None = None
    ) -> None:
        self.reader, self.readings = reader, list(earlier)
        self._save = save
        self._failures_in_a_row = 0

    def job(self, suite: Suite, condition: Condition, profile: Profile) -> Job:
        """Costs nothing, so that all jobs can be priced before any is done."""
        self.reader.check(suite, condition)
        if needs_summarizer(condition):
            showing = Showing((), budget_of(suite, condition, profile))
        else:
            showing = show(suite, condition, profile)
        reader, method = self.reader.label(showing)
        reading = replace(
            blank_reading(suite, condition, showing, profile),
            reader=reader,
            method=method,
            failures={question.id: NOT_ASKED for question in suite.questions},
        )
        reading = next((old for old in self.readings if old.identity == reading.identity), reading)
        return Job(suite, condition, showing, reading)

    def work(self, job: Job, progress: Callable[[Job], object] = lambda job: None) -> None:
        reading = job.reading
        for questions in job.batches(self.reader.batch):
            try:
                for key, outcome in self._outcomes(job, questions).items():
                    if isinstance(outcome, str):
                        reading.failures[key] = outcome
                    else:
                        reading.answers[key] = outcome
                        del reading.failures[key]
            finally:
                # Even what stops the run may have been paid for.
                if (reading.is_begun or reading.bills) and self._save:
                    self.readings += [reading] * all(reading is not kept for kept in self.readings)
                    self._save(self.readings)
            progress(job)

    def _outcomes(self, job: Job, questions: Sequence[Question]) -> Outcomes:
        try:
            outcomes = self.reader.answer(job, questions)
        except ProviderError as error:
            # Too large a request says nothing of the next one, which may be of another condition.
            self._failures_in_a_row += error.failure is not Failure.OVERFLOW
            unreached = error.status is None and error.failure is Failure.OTHER
            if unreached or error.status in _HOPELESS_STATUSES or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                raise
            return {question.id: str(error) for question in questions}
        self._failures_in_a_row = 0
        return outcomes
