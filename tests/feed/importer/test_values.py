from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feed.importer import dates, values
from feed.importer.errors import Ambiguous, BadValue


def read(text, order=None):
    return dates.Reader(order).read(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31T18:30:00",
        " 2024-01-31 18:30:00.000 ",
        "2024-02-01T00:00+05:30",
        "2024-01-31 13:30:00 -0500",
        "2024-01-31 18:30:00+00",
        "2024-01-31 18:30:00 UTC",
        "2024-01-31t18:30:00z",
        "20240131T183000Z",
        "2024/1/31 18:30",
        "31/01/2024 18:30",
        "1/31/2024 6:30 PM",
        "31.01.2024, 18:30:00",
        "31-Jan-24 18:30",
        "January 31, 2024 at 6:30pm",
        "Wed, 31 Jan 2024 19:30:00 +0100",
        "1706725800",
        "1706725800000",
    ],
)
def test_each_spelling_gives_the_same_moment(text):
    assert read(text) == datetime(2024, 1, 31, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["03/04/2024", "01.02.2024", "3-4-2024 10:00", "13/04/24", "45322.77"]
)
def test_an_ambiguous_date_is_never_guessed(text):
    with pytest.raises(Ambiguous):
        read(text)


def test_a_stated_order_holds_for_every_date():
    assert (read("03/04/2024", "day-first").month, read("3/4/99", "month-first").year) == (4, 1999)
    with pytest.raises(BadValue):
        read("13/04/2024", "month-first")


@pytest.mark.parametrize(
    "text", ["2024-02-30", "2024-01-31 18:30 EST", "2024-01", "0001-01-01T00:00+05:00", "soon", "0"]
)
def test_what_is_no_usable_date_is_rejected(text):
    with pytest.raises(BadValue):
        read(text)


@given(
    moment=st.datetimes(datetime(1950, 1, 1), datetime(2025, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    spelling=st.sampled_from(
        ["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p", "%d %B %Y %T.%f", "%m.%d.%Y %T.%f"]
    ),
)
def test_a_date_is_read_rightly_or_not_at_all(moment, spelling):
    with suppress(Ambiguous):
        assert read(moment.strftime(spelling)) == moment


@pytest.mark.parametrize(
    "text", ["1234", " 1,234", "1.234", "1\u202f234", "1'234", "1234.0", "1.234,00", "1.234E+3"]
)
def test_a_count_may_be_written_as_a_spreadsheet_shows_it(text):
    assert values.count(text) == 1234


@pytest.mark.parametrize(
    "text", ["12.5", "12.000", "1,23", "-1", "nan", "1e99", "12 views", "#N/A"]
)
def test_a_doubtful_count_is_rejected(text):
    with pytest.raises(BadValue):
        values.count(text)


@given(st.text("0123456789-/.,:+ tezjan@\0\u0663\u00b2"))
def test_no_text_crashes_a_reader(text):
    for reader in (dates.Reader().read, values.count, values.flag, values.key, values.email):
        with suppress(BadValue, Ambiguous):
            assert "\0" not in str(reader(text))
