"""What `bench run` and `calibrate` share: reaching a model, pricing the run first, and showing its progress."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.files import write_file
from snapframes.cli.terminal import counted, printable, warn
from snapframes.errors import InputError

if TYPE_CHECKING:
    from snapframes.bench.model_reader import ModelReader
    from snapframes.bench.run import Job, Reader, Run
    from snapframes.bench.spending import Purse
    from snapframes.profiles.profile import Prices, Profile
    from snapframes.wire.reply import Usage

_DEFAULT_CAP_DOLLARS = 10.0
_DEFAULT_CONCURRENCY = 4
_STAND_IN, _ASSUMED_WINDOW_TOKENS = "qwen3-vl", 32_768


def _dollars(value: str) -> float:
    amount = float(str(value).strip().removeprefix("$"))
    if not 0 <= amount < float("inf"):
        raise ValueError(f"{value!r} is not an amount of dollars")
    return amount


def _prices(value: str) -> "Prices":
    from snapframes.profiles.profile import Prices

    if value.count(",") != 1:
        raise ValueError(f"{value!r} is not two prices, such as 3,15")
    sent, received = map(_dollars, value.split(","))
    return Prices(input=sent, cache_read=sent, cache_write=sent, output=received)


def _json_object(value: str) -> dict[str, Any]:
    fields = json.loads(value)
    if not isinstance(fields, dict):
        raise ValueError(f"{value!r} is not a JSON object")
    return fields


connection = options.together(
    click.option("--base-url", metavar="URL", help="A server to ask in the provider's place."),
    click.option(
        "--api", type=click.Choice(options.APIS), help="[default: the provider's; openai-chat with --base-url]"
    ),
    click.option("--api-key-env", metavar="NAME", help="The variable with the key. --base-url gets no key without it."),
    click.option("--like", metavar="MODEL", help="Take billing and limits from this model or profile."),
    click.option("--window", type=options.count, metavar="N", help="The model's window, in tokens."),
    click.option("--prices", type=_prices, metavar="IN,OUT", help="Dollars for a million tokens."),
    click.option("--max-dollars", type=_dollars, metavar="X", help="Never spend more in this run. [default: 10]"),
    click.option("--max-output", type=options.count, default="16k", metavar="N", help="Tokens a reply. [default: 16k]"),
    click.option("--batch", type=click.IntRange(1), default=60, show_default=True, help="Questions a request."),
    click.option("--temperature", type=click.FloatRange(0, 2), help="[default: the server's]"),
    click.option("--extra-body", type=_json_object, metavar="JSON", help="Fields to add to every request."),
    click.option(
        "--concurrency",
        type=click.IntRange(1, 64),
        metavar="N",
        help="Requests at once. [default: 4; 1 with --base-url]",
    ),
    click.option("--retries", type=click.IntRange(0, 20), default=4, show_default=True, help="For each request."),
    click.option(
        "--timeout", type=click.FloatRange(0.01, 86_400), default=600, help="Seconds a request. [default: 600]"
    ),
    click.option("--dry-run", is_flag=True, help="Estimate the cost and send nothing."),
)


@dataclass(frozen=True, slots=True)
class Connection:
    """The values of `connection`'s options, and `--model`."""

    model: str
    base_url: str | None
    api: str | None
    api_key_env: str | None
    like: str | None
    window: int | None
    prices: "Prices | None"
    max_dollars: float | None
    max_output: int
    batch: int
    temperature: float | None
    extra_body: dict[str, Any] | None
    concurrency: int | None
    retries: int
    timeout: float
    dry_run: bool

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> "Connection":
        return cls(**{name: given.pop(name) for name in cls.__dataclass_fields__})

    @property
    def requests_at_once(self) -> int:
        """A server of one's own may answer in turn, so that a request would time out while it waits."""
        return self.concurrency or (1 if self.base_url else _DEFAULT_CONCURRENCY)

    def profile(self) -> "Profile":
        from snapframes.profiles.resolve import profile_for

        if self.like:
            profile = profile_for(self.like)
            source = f"the profile of {profile.model}"
            profile = replace(profile, model=self.model, like="", shape_evidence="", source=source)
        else:
            try:
                profile = profile_for(self.model)
            except InputError:
                if self.model.endswith(".json") or "=" in self.model or not self.base_url:
                    raise
                profile = self._stand_in()
        return replace(
            profile, window_tokens=self.window or profile.window_tokens, prices=self.prices or profile.prices
        )

    def purse(self, profile: "Profile") -> "Purse":
        from snapframes.bench.spending import Purse
        from snapframes.wire.reply import Usage

        purse = Purse(profile, _DEFAULT_CAP_DOLLARS if self.max_dollars is None else self.max_dollars)
        if purse.dollars(Usage()) is None:
            unpriced = f"the prices of {profile.model} are not known, so no spending cap can be kept; give --prices"
            if not self.dry_run and (self.max_dollars is not None or not self.base_url):
                raise InputError(unpriced)
            warn([f"{unpriced} if it is not free"])
            purse.cap = None
        return purse

    def reader(self, purse: "Purse") -> "ModelReader":
        from snapframes.bench.model_reader import ModelReader
        from snapframes.providers.client import ModelClient

        key = os.environ.get(self.api_key_env) if self.api_key_env else None
        if self.api_key_env and not key and not self.dry_run:
            raise InputError("the variable that --api-key-env names is not set; give its name, not the key")
        profile = purse.profile
        client = ModelClient(
            profile if self.like or self.model.endswith(".json") else self.model,
            format=self.api or (None if self.base_url else profile.wire_format),
            base_url=self.base_url,
            api_key=key,
            timeout_seconds=self.timeout,
            retries=self.retries,
            temperature=self.temperature,
            extra_body=self.extra_body,
        )
        settings = ({} if self.temperature is None else {"temperature": self.temperature}) | (self.extra_body or {})
        name = f"{client.model} {json.dumps(settings, sort_keys=True)}" if settings else client.model
        # Servers of open models refuse a request whose longest reply would not fit the window.
        most = min(self.max_output, max(1, profile.window_tokens // 4))
        return ModelReader(client, purse, name=name, batch=self.batch, max_output_tokens=most)

    def _stand_in(self) -> "Profile":
        from snapframes.profiles.resolve import profile_for

        notes = [f"text tokens of {self.model} are estimated as for Qwen's models"]
        if not self.window:
            notes.append(f"the window of {self.model} is taken to be {_ASSUMED_WINDOW_TOKENS:,} tokens")
        warn(
            [f"{self.model} is not a known model, so it starts from the profile of {_STAND_IN}; --like chooses another"]
        )
        stand_in = profile_for(_STAND_IN)
        return replace(stand_in, model=self.model, window_tokens=_ASSUMED_WINDOW_TOKENS, source="", notes=tuple(notes))


def resumed(reader: "Reader", results: Path | None) -> "Run":
    from snapframes.bench.readings import load_readings, readings_json
    from snapframes.bench.run import Run

    if results is None:
        return Run(reader)
    earlier = load_readings(results) if results.exists() else []
    return Run(reader, earlier, lambda readings: write_file(results, readings_json(readings), force=True))


def announce(jobs: Sequence["Job"], purse: "Purse", batch: int, more: Sequence["Usage"] = ()) -> dict[str, Any]:
    """Says what the jobs, and `more` requests, should cost."""
    from snapframes.bench.model_reader import expected_usage
    from snapframes.tokens.meter import Meter
    from snapframes.wire.reply import Usage

    profile = purse.profile
    expected = [*more, *(usage for job in jobs for usage in expected_usage(job, batch, Meter(profile)))]
    whole = sum(expected, Usage())
    dollars = None if purse.dollars(whole) is None else sum(purse.dollars(usage) or 0 for usage in expected)
    price = "" if dollars is None else f", about ${dollars:.2f} (the cap is ${purse.cap:.2f})"
    sizes = f"{whole.input_tokens:,} input and {whole.output_tokens:,} output tokens"
    click.echo(f"estimate: {counted(len(expected), 'request')}, {sizes}{price}", err=True)
    if dollars and purse.cap is not None and dollars > purse.cap:
        warn(["the estimate is above the cap, so the run may stop early; --max-dollars sets it"])
    for job in jobs:
        if job.showing.tokens > profile.window_tokens or len(job.showing.frames) > profile.limits.images:
            warn([f"{job.condition.name} is more than {profile.model} takes in one request; lower --chars"])
    tokens = {"input_tokens": whole.input_tokens, "output_tokens": whole.output_tokens}
    return {"requests": len(expected), **tokens, "dollars": dollars and round(dollars, 4)}


def progress(jobs: Sequence["Job"], batch: int, purse: "Purse | None") -> Callable[["Job"], None]:
    """A line for each batch, since one can take minutes and a log should show what was spent."""
    total, done = sum(len(job.batches(batch)) for job in jobs), 0

    def step(job: "Job") -> None:
        nonlocal done
        done += 1
        answered = f"{len(job.reading.answers)} of {len(job.suite.questions)} answered"
        spent = f", ${purse.spent:.2f} spent" if purse and purse.cap is not None else ""
        name = printable(job.condition.name)
        click.echo(f"[{done}/{total}] {name}, {printable(job.suite.title)}: {answered}{spent}", err=True)

    return step
