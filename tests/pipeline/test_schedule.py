"""What `check` accepts, against the scheduler of Prefect's server."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

import numpy as np
import pytest
from prefect.server.schemas.schedules import CronSchedule
from pydantic import ValidationError

from lossmodel.config.schedule import Schedule

FIELDS = [
    "0 30 5-5 */20 10/25 0,59 0-10/7",
    "* 2 6-6 1-3 */5 22/1 0,23 2-2/3",
    "* * * 1 31 29-31 L 1,L */10 1-31 15-15 2/14 L/2",
    "* * * 2 FEB-apr 3-3 */5 10,3 12/2",
    "* * * 0 7 5-7 0-6 MON-FRI 3-3 */2 1/3 5L 1#1 7#5 2#2,4L 1,5L SUN",
]
ZONES = ["UTC", "Europe/Madrid", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]


def assert_served_as_printed(schedule, start, count=6):
    served = []
    for cron, day_or in schedule.spelt_out():
        line = CronSchedule(cron=cron, timezone=schedule.timezone, day_or=day_or)
        served += [one.timestamp() for one in asyncio.run(line.get_dates(n=count, start=start))]
    printed = [one.timestamp() for one in islice(schedule.times(start), count)]
    assert sorted(served)[:count] == printed, schedule


def test_any_schedule_that_is_accepted_runs_at_its_printed_times():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(400):
        cron = " ".join(rng.choice(field.split()) for field in FIELDS)
        start = datetime(2027, 1, 1, 0, 0, 1, tzinfo=UTC) + timedelta(hours=int(rng.integers(8760)))
        with suppress(ValidationError):
            Schedule(cron=cron)
            accepted += 1
            assert_served_as_printed(Schedule(cron=cron, timezone=str(rng.choice(ZONES))), start)
    assert accepted > 250


@pytest.mark.parametrize("cron", ["30 2 * * *", "*/20 * * * *", "15 1-3 * * *"])
@pytest.mark.parametrize("day", [(3, 28), (10, 31)])
def test_the_same_times_when_the_clocks_change(cron, day):
    for minutes in range(-60, 180, 25):
        start = datetime(2027, *day, 0, 0, 1, tzinfo=UTC) + timedelta(minutes=minutes)
        assert_served_as_printed(Schedule(cron=cron, timezone="Europe/Madrid"), start)


@pytest.mark.parametrize("cron", ["0 6 1,15,31 * *", "0 6 30,L * *", "0 6 */10 * 3", "0 6 1,30 2,3 1"])
def test_short_months_lose_no_run(cron):
    assert_served_as_printed(Schedule(cron=cron), datetime(2027, 1, 1, tzinfo=UTC), count=40)


def test_a_range_of_one_hour_is_that_hour():
    times = islice(Schedule(cron="0 6-6 * * *").times(datetime(2027, 1, 1, tzinfo=UTC)), 2)
    assert list(times) == [datetime(2027, 1, day, 6, tzinfo=UTC) for day in (1, 2)]


@pytest.mark.parametrize("cron", ["0 6 LW * *", "0 6 30 2 *", "0 6 1 * 5L", "0 6 * *"])
def test_what_cannot_be_served_is_refused(cron):
    with pytest.raises(ValidationError, match="not a cron schedule"):
        Schedule(cron=cron)
