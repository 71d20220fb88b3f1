"""Does one command's work on each of its files, writes what comes of it, and tells the user."""

import os
import stat
import sys
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from snapframes.cli.failures import FAILED, Failure, failure_of, warnings_in_our_format
from snapframes.cli.files import Inputs, check_free, write_files
from snapframes.cli.selection import STANDARD_STREAM, Item
from snapframes.cli.terminal import (
    Said,
    counted,
    print_error,
    print_json,
    print_paragraph,
    printable,
    progress_bar,
    saying,
    warn,
)
from snapframes.errors import InputError

Show = Callable[[dict[str, Any]], None]
Pool = Callable[[list[dict[str, Any]]], dict[str, Any]]
Conclude = Callable[[dict[str, Any], list[dict[str, Any]]], None]

# Less than this is done in about the time that a worker takes to start.
_WORTH_WORKERS_BYTES = 2_000_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """`document` is what --json prints, and `summary` the lines that are printed otherwise.

    `advice` is given once, at the run's end. `piped` goes to standard output, and sends the summary to standard error.
    """

    document: dict[str, Any]
    summary: list[str] = field(default_factory=list)
    files: Sequence[tuple[Path, bytes]] = ()
    piped: bytes | None = None
    advice: str = ""


@dataclass(frozen=True, slots=True)
class Job:
    """`work` must survive pickling. `claims` must be free before it starts; those it does not write are removed."""

    item: Item
    work: Callable[[], Outcome]
    claims: Sequence[Path] = ()


@dataclass(frozen=True, slots=True)
class _Attempt:
    result: Outcome | Failure
    warnings: Sequence[str] = ()


def run(
    jobs: Sequence[Job],
    *,
    workers: int | None,
    as_json: bool,
    force: bool = False,
    also_read: Iterable[str] = (),
    show: Show | None = None,
    total: str = "",
    pool: Pool | None = None,
    conclude: Conclude | None = None,
) -> None:
    """A failure ends the run only once every job has had its turn.

    `show` prints a document in place of its summary, and `total` names a figure in it to add up over many files.
    `pool` makes one document of all the files' own, which is listed as `total`. `conclude` then gets both.
    """
    inputs = Inputs([*(job.item.file for job in jobs), *also_read])

    def check(paths: Iterable[Path]) -> None:
        for path in paths:
            inputs.check_apart(path)
            check_free(path, force)

    attempts: dict[int, _Attempt] = {}
    for index, job in enumerate(jobs):
        try:
            check(job.claims)
        except InputError as error:
            attempts[index] = _Attempt(failure_of(error))
    ready = {index: job for index, job in enumerate(jobs) if index not in attempts}
    with progress_bar(len(ready), "files") as advance, closing(_attempts(ready, workers)) as finished:
        for index, attempt in finished:
            result = attempt.result
            if isinstance(result, Outcome):
                try:
                    check(path for path, _ in result.files)
                    write_files(result.files, force, stale=jobs[index].claims)
                    result = replace(result, files=())
                except InputError as error:
                    result = failure_of(error)
            attempts[index] = _Attempt(result, attempt.warnings)
            advance()
    done = [(job.item, attempts[index]) for index, job in enumerate(jobs)]
    documents = [attempt.result.document for _, attempt in done if isinstance(attempt.result, Outcome)]
    pooled = pool(documents) if pool and documents else {}
    status = _tell(done, as_json, show, total, {"total": pooled} if pooled else {})
    if pooled and conclude:
        conclude(pooled, documents)
    if status:
        click.get_current_context().exit(status)


def _attempts(jobs: Mapping[int, Job], workers: int | None) -> Generator[tuple[int, _Attempt], None, None]:
    calls = {index: partial(_attempt, job.work) for index, job in jobs.items()}
    count = _worker_count([job.item.file for job in jobs.values()], workers)
    if count < 2:
        yield from ((index, call()) for index, call in calls.items())
        return
    from snapframes.cli.workers import in_parallel

    # A long file that was started last would leave the other workers idle.
    calls = dict(sorted(calls.items(), key=lambda call: -_bytes_in(jobs[call[0]].item.file)))
    died = Failure(FAILED, "a worker process died, perhaps for lack of memory; try --jobs 1")
    with closing(in_parallel(calls, count)) as finished:
        for index, attempt in finished:
            yield index, attempt or _Attempt(died)


def _bytes_in(file: str) -> int:
    try:
        return Path(file).stat().st_size
    except (OSError, ValueError):
        return 0


def _worker_count(files: Sequence[str], asked: int | None) -> int:
    if len(files) < 2 or STANDARD_STREAM in files:
        return 1
    found = [Path(file).stat() for file in files if os.path.exists(file)]  # noqa: PTH110 - it never raises
    # Only this process can read the pipes that it was given.
    if not all(stat.S_ISREG(status.st_mode) for status in found):
        return 1
    if asked is None and sum(status.st_size for status in found) < _WORTH_WORKERS_BYTES:
        return 1
    from snapframes.cli.workers import default_workers

    return min(asked or default_workers(), len(files))


def _attempt(work: Callable[[], Outcome]) -> _Attempt:
    warnings: list[str] = []
    with saying(Said(held=warnings)), warnings_in_our_format():
        try:
            return _Attempt(work(), warnings)
        except Exception as error:
            return _Attempt(failure_of(error), warnings)


def _tell(
    done: Sequence[tuple[Item, _Attempt]], as_json: bool, show: Show | None, total: str, pooled: dict[str, Any]
) -> int:
    """Return the exit status."""
    many = bool(done[0][0].name)
    _warn_once_each(done, many)
    documents, statuses = [], []
    for item, attempt in done:
        result = attempt.result
        documents.append(result.as_dict() if isinstance(result, Failure) else result.document)
        if isinstance(result, Failure):
            statuses.append(result.status)
            print_error(
                f"{item.file}: {result.message}" if many and item.file not in result.message else result.message
            )
        elif not as_json:
            _print_outcome(result, f"{item.file}: " if many else "", show)
    if not as_json:
        _advise([attempt.result for _, attempt in done if isinstance(attempt.result, Outcome)], many)
    totals = {total: sum(document.get(total, 0) for document in documents)} if total else {}
    if many and total and not as_json:
        click.echo(f"{totals[total]:,} {total} in {counted(len(done) - len(statuses), 'file')}")
    if many and statuses:
        print_error(f"{len(statuses):,} of {counted(len(done), 'file')} failed")
    if as_json:
        listed = [{"file": item.file, **document} for (item, _), document in zip(done, documents, strict=True)]
        print_json(({"files": listed, "failed": len(statuses), **totals} if many else documents[0]) | pooled)
    return min(statuses, default=0)


def _advise(outcomes: Sequence[Outcome], many: bool) -> None:
    """A script that runs many files gets a line for each and nothing else. Advice is for a person at a terminal."""
    if many and not sys.stderr.isatty():
        return
    for advice in dict.fromkeys(outcome.advice for outcome in outcomes if outcome.advice):
        print_paragraph(advice, err=many or outcomes[0].piped is not None)


def _warn_once_each(done: Sequence[tuple[Item, _Attempt]], many: bool) -> None:
    sources: dict[str, list[str]] = {}
    for item, attempt in done:
        for warning in attempt.warnings:
            sources.setdefault(warning, []).append(item.file)
    for warning, (first, *others) in sources.items():
        about = f"{first} and {len(others):,} more" if others else "" if first in warning else first
        warn([warning], about=about if many else "")


def _print_outcome(outcome: Outcome, heading: str, show: Show | None) -> None:
    if outcome.piped is not None:
        click.echo(outcome.piped, nl=False)
    if show:
        click.echo(f"\n{printable(heading)}" if heading else "", nl=False)
        show(outcome.document)
    else:
        for line in outcome.summary:
            click.echo(printable(heading + line), err=outcome.piped is not None)
