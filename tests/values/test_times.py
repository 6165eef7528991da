from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_assets.plan.value_format import EpochUnit, TimeFormat, ValueFormat
from graph_assets.transform.values import as_text, check_pattern, check_zone
from tests.values.helpers import BAD, converted, fault, json_cells

quick = settings(derandomize=True, max_examples=150, deadline=None)


def read(cells, *patterns, to="instant", **options):
    """In ISO 8601, without the zone."""
    times = TimeFormat(patterns or TimeFormat.patterns, **options)
    return [
        each.replace(tzinfo=None).isoformat() if isinstance(each, datetime) else each
        for each in converted(cells, to, times=times)
    ]


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        ("yyyy-MM-dd HH:mm:ss", " 2021-03-04 05:06:07 ", "2021-03-04T05:06:07"),
        ("yyyy-MM-dd HH:mm:ss", "1965-3-4 9:00:00", "1965-03-04T09:00:00"),
        ("yyyy-MM-dd HH:mm:ss", "2021-03-04T05:06:07", BAD),
        ("yyyy-MM-dd HH:mm:ss", "2021-03-04 05:06+01", BAD),
        ("yyyy-MM-dd HH:mm:ss", "2021-03-04 24:00:00", BAD),
        ("yyyy-MM-dd HH:mm:ss", "2021-03-04 23:59:60", BAD),
        ("yyyy-MM-dd HH:mm:ss", "2021-03-04 05:06:07.5", BAD),
        ("yyyy-MM-dd HH:mm:ss", "2021-03-04", BAD),
        ("yyyy-MM-dd", "2020-02-29", "2020-02-29T00:00:00"),
        ("yyyy-MM-dd", "1900-02-29", BAD),
        ("yyyy-MM-dd", "0000-01-01", BAD),
        ("YYYY-MM-dd", "21-01-02", "0021-01-02T00:00:00"),
        ("yy-MM-dd", "21-01-02", "2021-01-02T00:00:00"),
        ("yy-MM-dd", "1921-01-02", "1921-01-02T00:00:00"),
        ("yyyyMMdd", "20210203", "2021-02-03T00:00:00"),
        ("yyyyMMdd", "2021111", BAD),
        ("yyyy年M月d日", "2021年2月14日", "2021-02-14T00:00:00"),
        ("dd/MMM/yyyy hh:mm a", "03/feb/2021 01:05 PM", "2021-02-03T13:05:00"),
        ("MMMM d, yyyy hh:mm", "September 3, 2021 12:05", "2021-09-03T00:05:00"),
        ("EEE, dd MMM yyyy HH:mm z", "Wed, 03 Feb 2021 10:00 EST", "2021-02-03T15:00:00"),
        ("EEE yyyy-MM-dd", "Thu 2021-02-03", BAD),
        ("yyyy-DDD", "2020-366", "2020-12-31T00:00:00"),
        ("yyyy-DDD", "2021-366", BAD),
        ("yyyy-MM-DD", "2021-03-04", BAD),
        ("xxxx-'W'ww-e", "2020-W53-5", "2021-01-01T00:00:00"),
        ("xxxx-'W'ww-e", "2021-W53-5", BAD),
        ("HH:mm:ss.SSS", "01:02:03.5", "1970-01-01T01:02:03.500000"),
        ("ss.SSSSSSSSS", "03.123456000", "1970-01-01T00:00:03.123456"),
        ("ss.SSSSSSSSS", "03.123456789", BAD),
        ("kk 'o''clock'", "24 o'clock", "1970-01-01T00:00:00"),
        ("yyyy-MM-'01'", "2021-03-01", "2021-03-01T00:00:00"),
        ("yyyy-MM-'01'", "2021-03-02", BAD),
        ("yyyy-MM-dd'T'HH:mmZ", "2021-07-01T12:00-0330", "2021-07-01T15:30:00"),
        ("yyyy-MM-dd'T'HH:mmZ", "2021-07-01T12:00+02:00", "2021-07-01T10:00:00"),
        ("yyyy-MM-dd'T'HH:mmZ", "2021-07-01T12:00+0299", BAD),
        ("yyyy-MM-dd HH ZZZ", "2021-07-01 12 Europe/Paris", "2021-07-01T10:00:00"),
        ("yyyy-MM-dd HH ZZZ", "2021-07-01 12 Europe/Atlantis", BAD),
        ("yyyy-M-d[ HH:mm[:ss]][Z]", "2019-7-4 08:09Z", "2019-07-04T08:09:00"),
        ("yyyy-M-d[ HH:mm[:ss]][Z]", "2019-7-4 08", BAD),
    ],
)
def test_a_cell_reads_the_same_in_a_clean_and_in_a_dirty_column(pattern, text, value):
    assert read([text, None], pattern) == [value, None]
    assert read(pa.array(["", "junk", text, None, text])[1:], pattern) == [BAD, value, None, value]


def test_patterns_are_tried_in_order_for_each_cell():
    assert read(["01/02/2021", "01/13/2021"], "dd/MM/yyyy", "MM/dd/yyyy") == [
        "2021-02-01T00:00:00",
        "2021-01-13T00:00:00",
    ]


def test_a_century_applies_to_any_two_digit_year():
    assert read(["70-1-2", "69-1-2"], "yyyy-M-d", century_start=1970) == ["1970-01-02T00:00:00", "2069-01-02T00:00:00"]


@pytest.mark.parametrize(
    ("zone", "text", "value"),
    [
        ("GMT+8", "2021-03-04 05:06:07", "2021-03-03T21:06:07"),
        ("GMT+05:30", "2021-03-04 12:00:00", "2021-03-04T06:30:00"),
        ("-0815", "2021-03-04 12:00:00", "2021-03-04T20:15:00"),
        ("Europe/Paris", "2021-07-01 12:00:00", "2021-07-01T10:00:00"),
        ("Europe/Paris", "2090-07-01 12:00:00", "2090-07-01T10:00:00"),
        ("Europe/Paris", "2021-10-31 02:30:00", "2021-10-31T00:30:00"),
        ("Europe/Paris", "2021-03-28 02:30:00", BAD),
        ("Europe/Paris", "2021-03-28 03:00:00", "2021-03-28T01:00:00"),
        ("America/New_York", "9999-12-31 00:00:00", "9999-12-31T05:00:00"),
        ("Asia/Tokyo", "0001-01-01 00:00:00", BAD),
    ],
)
def test_zones_apply_in_full(zone, text, value):
    assert read([text], zone=zone) == [value]


@quick
@given(st.lists(st.datetimes(datetime(1850, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=4), st.timezone_keys())
def test_instants_print_and_read_as_python_has_them(moments, zone):
    clocks = [each.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) for each in moments]
    pattern = "dd.MM.yyyy hh:mm:ss.SSSSSS a"
    texts = as_text(pa.array(moments, pa.timestamp("us", "UTC")), ValueFormat(TimeFormat((pattern,), zone=zone)))
    assert texts.to_pylist() == [each.strftime("%d.%m.%Y %I:%M:%S.%f %p") for each in clocks]
    earliest = [each.replace(fold=0).astimezone(UTC).replace(tzinfo=None).isoformat() for each in clocks]
    assert read(texts, pattern, zone=zone) == earliest


def test_a_datetime_ignores_zones_and_keeps_to_its_years():
    cells = ["2019-07-04+0500", "0999-12-31", "1600000000"]
    options = {"zone": "Asia/Tokyo", "datetime_years": (1000, 9999), "epoch_text": True}
    assert read(cells, "yyyy-MM-dd[Z]", to="datetime", **options) == ["2019-07-04T00:00:00", BAD, BAD]


def test_epoch_numbers():
    assert read(pa.array([86400000, 2**63 - 1, -(2**63)])) == ["1970-01-02T00:00:00", BAD, BAD]
    assert read(json_cells("1.5", '"1000"', "1e-9")) == ["1970-01-01T00:00:00.001500", BAD, BAD]
    cells = ["20210301", "1600000000.25", "631152000000", "19690601", "-5"]
    options = {"epoch_text": True, "epoch_unit": EpochUnit.BY_SIZE, "instant_range": (0, 2**32 - 1)}
    expected = ["2021-03-01T00:00:00", "2020-09-13T12:26:40.250000", "1990-01-01T00:00:00", BAD, BAD]
    assert read(cells, "yyyyMMdd", **options) == expected


def test_typed_times_cross_between_clocks_and_instants_in_the_zone():
    noon = datetime(2021, 7, 1, 12)
    assert read(pa.array([noon, None]), zone="GMT+8") == ["2021-07-01T04:00:00", None]
    assert read(pa.array([noon.date()]), zone="GMT+8") == ["2021-06-30T16:00:00"]
    assert read(pa.array([noon], pa.timestamp("s", "UTC")), zone="GMT+8") == ["2021-07-01T12:00:00"]
    assert read(pa.array([noon], pa.timestamp("s", "UTC")), zone="GMT+8", to="datetime") == ["2021-07-01T20:00:00"]
    assert read(pa.array([-1000, 1], pa.timestamp("ns"))) == ["1969-12-31T23:59:59.999999", BAD]


def test_a_timestamp_stored_as_text_is_not_cut():
    moments = pa.array([datetime(2021, 7, 1, 12), datetime(2021, 7, 1, 12, 0, 0, 250000)])
    assert converted(moments, "text") == ["2021-07-01 12:00:00", "2021-07-01 12:00:00.250"]


def test_dates_and_times_of_day_have_their_own_patterns():
    value_format = ValueFormat(TimeFormat(date_pattern="E d MMMM yy", time_pattern="H'h'mm"))
    assert as_text(pa.array([date(2021, 7, 1), None]), value_format).to_pylist() == ["Thu 1 July 21", None]
    assert as_text(pa.array([time(9, 5)]), value_format).to_pylist() == ["9h05"]
    assert as_text(pa.array([time(9, 5)]), ValueFormat()).to_pylist() == ["09:05:00"]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("2021-03-04", "set the date format (date_format) to yyyy-MM-dd"),
        ("04/03/2021", "to dd/MM/yyyy or MM/dd/yyyy"),
        ("2021-03-04T05:06:07.123Z", "to yyyy-MM-dd'T'HH:mm:ss.SSSZ"),
        ("1600000000123", "to timestamp"),
        ("2021-02-30 00:00:00", "no such day"),
        ("2021-03-28 02:30:00", "never occurs in the time zone Europe/Paris"),
        (pa.array([1], pa.timestamp("ns")), "finer than a microsecond"),
    ],
)
def test_a_fault_names_its_cause(cell, words):
    assert words in fault(cell, "instant", times=TimeFormat(zone="Europe/Paris"))


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("yyyy-MM-ddTHH", "'T'"),
        ("HHX", "use Z"),
        ("%Y-%m-%d", "strftime"),
        ("yyyy'", "never closed"),
        ("[yy", "["),
        ("", "no field"),
    ],
)
def test_an_illegal_pattern_is_explained(pattern, words):
    assert words in check_pattern(pattern)


@pytest.mark.parametrize("zone", ["", "Mars/Base", "GMT+25", "../etc", "Europe", "/UTC", "a\0", "x" * 5000])
def test_an_illegal_zone_is_explained(zone):
    assert "no time zone" in check_zone(zone)


_FIELDS = st.builds(str.__mul__, st.sampled_from("yYxwDdMEeGaHhKkmsSzZ"), st.integers(1, 4) | st.just(12))
_PIECES = _FIELDS | _FIELDS | st.sampled_from([*"-/:. 0[]'年", "''", "'T'", "[ HH]"]) | st.characters()


@settings(quick, max_examples=400)
@given(st.lists(_PIECES, max_size=6).map("".join), st.text("0123456789-/:. +ZJanPM年", max_size=14), st.datetimes())
def test_any_pattern_is_refused_in_words_or_works(pattern, text, moment):
    if (reason := check_pattern(pattern)) is not None:
        assert "pattern" in reason or "strftime" in reason
        return
    value_format = ValueFormat(TimeFormat((pattern,), zone="Europe/Paris"))
    [printed] = as_text(pa.array([moment], pa.timestamp("us", "UTC")), value_format).to_pylist()
    for value in converted([printed, printed[:-1], text], "instant", times=value_format.times):
        assert value == BAD or isinstance(value, datetime)


@pytest.mark.parametrize("to", ["instant", "datetime"])
@pytest.mark.parametrize(
    ("cells", "pattern", "value"),
    [
        (pa.array([2021], pa.int16()), "yyyy", "2021-01-01T00:00:00"),
        (pa.array([20210517]), "yyyyMMdd", "2021-05-17T00:00:00"),
        (pa.array([20210517.0]), "yyyyMMdd", "2021-05-17T00:00:00"),
        (pa.array([20210517]).cast(pa.decimal128(22, 2)), "yyyyMMdd", "2021-05-17T00:00:00"),
        (json_cells("20210517090807"), "yyyyMMddHHmmss", "2021-05-17T09:08:07"),
    ],
)
def test_a_number_follows_the_date_format(cells, pattern, value, to):
    assert read(cells, pattern, to=to) == [value]


def test_a_number_that_spells_no_date_is_an_epoch_number():
    assert read(pa.array([1600000000000, None]), "yyyyMMdd") == ["2020-09-13T12:26:40", None]


def test_a_far_time_inside_a_cell_rejects_only_its_row():
    cells = pa.array([[0], [2**60], None], pa.list_(pa.timestamp("us")))
    assert converted(cells, "text") == ['["1970-01-01 00:00:00"]', BAD, None]
    assert "years 1 to 9999" in fault(cells[1:], "text")
