"""`snapframes models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.files import Inputs, write_file
from snapframes.cli.terminal import print_json, print_table, warn

if TYPE_CHECKING:
    from snapframes.profiles.profile import Profile


@click.command(
    "models",
    epilog=options.examples(
        "snapframes models",
        "snapframes models us.anthropic.claude-opus-5-v1:0 --json",
        "snapframes models gpt-5.5 --save my-model.json",
    ),
)
@options.model_argument
@click.option("--save", type=click.Path(path_type=Path), help="Write MODEL's profile to this .json file, to edit.")
@options.force
@options.as_json
def command(model: str | None, save: Path | None, force: bool, as_json: bool) -> None:
    """List the known models, or show how one id resolves."""
    from snapframes.profiles.catalogue import LISTED_MODELS
    from snapframes.profiles.files import profile_json
    from snapframes.profiles.resolve import profile_for

    if save and not (model and save.suffix == ".json"):
        raise click.UsageError("--save needs a MODEL to start from, and a name ending in .json")
    profiles = [profile_for(name) for name in ([model] if model else LISTED_MODELS)]
    warn(profiles[0].notes if model else ())
    if save and model:
        Inputs([model]).check_apart(save)
        write_file(save, profile_json(profiles[0]).encode(), force)
    facts = [_facts(profile) for profile in profiles]
    if as_json:
        print_json({"models": facts})
        return
    rows = [
        (
            row["model"],
            row["route"],
            row["shape"] or "text only",
            f"{row['frame']['width']}x{row['frame']['height']}" if row["frame"] else "",
            f"{row['frame']['tokens']:,}" if row["frame"] else "",
            f"{row['default_budget']:,}",
            f"{row['prices']['input']:.2f}" if row["prices"] else "",
        )
        for row in facts
    ]
    print_table(("model", "route", "shape", "frame", "its tokens", "budget", "$/Mtok"), rows, text_columns=(0, 1, 2))


def _facts(profile: "Profile") -> dict[str, Any]:
    from dataclasses import asdict
    from datetime import UTC, datetime

    from snapframes.frames.layout import canvas_for
    from snapframes.profiles.prices import prices_for

    canvas = canvas_for(profile) if profile.billing else None
    prices = prices_for(profile, 0, datetime.now(UTC))
    return asdict(profile) | {
        "shape": profile.shape if canvas else None,
        "frame": canvas and {"width": canvas.width, "height": canvas.height, "tokens": canvas.frame_tokens},
        "default_budget": profile.default_budget,
        "prices": prices and asdict(prices),
    }
