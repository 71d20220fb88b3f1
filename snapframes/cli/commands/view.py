"""`snapframes view`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.batch import Job, Outcome, run
from snapframes.cli.selection import STANDARD_STREAM, Item, is_standard_output, select


@click.command(
    "view",
    epilog=options.examples(
        "snapframes view session.jsonl -m claude-opus-5 -b 60k -o page.html",
        "snapframes view logs -m gemini-3.8-flash -b 60k --redact -o pages",
    ),
)
@options.budgeting
@click.option(
    "--out", "-o", required=True, type=click.Path(), help="The page's file, or - to print it. For many files, a folder."
)
@options.redact
@options.files
@options.force
@options.as_json
def command(files: tuple[str, ...], out: str, workers: int | None, force: bool, as_json: bool, **settings: Any) -> None:
    """Write a web page that shows what the model will see.

    FILE is a transcript in any supported format, plain text, a folder of them, or - for standard input.
    The page needs no network. It holds the whole transcript, including what the model will not see.
    """
    from snapframes.cli.session import check_settings

    items = select(files, [out])
    piped = is_standard_output(out, items)
    also_read = check_settings(settings)

    def job(item: Item) -> Job:
        page = None if piped else item.place(Path(out), ".html")
        return Job(item, partial(_view, item, page, settings), [page] if page else [])

    run([job(item) for item in items], workers=workers, as_json=as_json, force=force, also_read=also_read)


def _view(item: Item, out: Path | None, settings: dict[str, Any]) -> Outcome:
    from snapframes.cli.session import compactor_for
    from snapframes.cli.telling import advice_for, summary_of
    from snapframes.view.page import result_page

    session = compactor_for(item.file, **settings)
    result = session.compact()
    title = "standard input" if item.file == STANDARD_STREAM else Path(item.file).name
    page = result_page(title, result, session.blocks())
    document, advice = {"out": out and str(out), **result.report.as_dict()}, advice_for(result.report)
    summary = summary_of(result.report, [str(out)] if out else [], briefly=bool(item.name))
    if out is None:
        return Outcome(document | {"page": page}, summary, piped=page.encode(), advice=advice)
    return Outcome(document, summary, [(out, page.encode())], advice=advice)
