import pytest

from benchmarks.soak import HOSTS, LEAST_GROWTH_SHARE, Setup, soak
from benchmarks.soak_hosts import crowd
from tests.loopback import FORMATS


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("format", FORMATS)
def test_a_short_run_meets_the_targets(format, host, tmp_path):
    figures = soak(Setup(format, host, turns=70, budget=24_000, output_chars=1500), tmp_path)
    assert not figures.failures and figures.least_growth >= LEAST_GROWTH_SHARE, figures


def test_more_refusals_in_flight_than_warm_conversations_are_all_retried():
    assert crowd(70) == (70, 0)
