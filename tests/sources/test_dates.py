from datetime import UTC, datetime

import pytest

from dccc_core.errors import InputError
from tests.sources.samples import read_items, write_file


def read_dates(directory, values, **options):
    rows = "".join(f'{number},words,"{value}"\n' for number, value in enumerate(values))
    return read_items(write_file(directory / "a.csv", f"id,text,at\n{rows}"), time="at", **options)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-25T14:30:00Z",
        "2024-03-25 16:30:00+02:00",
        "2024-03-25 14:30:00 UTC",
        "2024/3/25 14:30",
        "25.03.2024 14:30",
        "25/3/24 14:30",
        "3/25/2024 2:30 PM",
        "25-Mar-2024 14:30",
        "25/Mar/24 2:30 PM",
        "March 25th, 2024 10:30 am EDT",
        "Mon, 25 Mar 2024 15:30:00 +0100",
        "Mar 25 2024 16:30 GMT+2",
        "2024年3月25日 14:30",
        "20240325143000",
        "202403251430",
        "20240325143000000",
        "20240325T143000Z",
        "1711377000",
        "1711377000000",
        "45376.6041666667",
    ],
)
def test_date_formats_parse_to_the_same_time(tmp_path, value):
    assert read_dates(tmp_path, [value])[0].time == datetime(2024, 3, 25, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("values", [["01/02/2024"], ["01/02/2024", "13/01/2024", "01/13/2024"]])
def test_ambiguous_date_requires_date_order(tmp_path, values):
    with pytest.raises(InputError, match=r"line 2: 01/02/2024 .* --date-order"):
        read_dates(tmp_path, values)
    assert read_dates(tmp_path, values, date_order="dmy")[0].time.month == 2
    assert read_dates(tmp_path, values, date_order="mdy")[0].time.month == 1


def test_compact_hour_is_not_a_unix_time(tmp_path):
    assert read_dates(tmp_path, ["2024032514"])[0].time == datetime(2024, 3, 25, 14, tzinfo=UTC)


def test_late_unambiguous_date_sets_the_order(tmp_path):
    assert read_dates(tmp_path, ["01/02/2024"] * 1500 + ["13/02/2024"])[0].time.month == 2


def test_blank_date_is_none_and_invalid_date_is_skipped(tmp_path):
    _, blank, *invalid = read_dates(tmp_path, ["2024-01-01", "", "soon", "2024-02-30", "14:30"])
    assert blank.time is None
    assert [skip.location for skip in invalid] == ["line 4", "line 5", "line 6"]


@pytest.mark.parametrize("blank", ["n/a", "NULL", "-", "#N/A", "0000-00-00 00:00:00"])
def test_placeholder_date_is_none(tmp_path, blank):
    _, undated = read_dates(tmp_path, ["2024-01-01", blank])
    assert (undated.text, undated.time) == ("words", None)


def test_column_without_dates_is_refused(tmp_path):
    with pytest.raises(InputError, match="no dates in column 'at'"):
        read_dates(tmp_path, ["open", "closed"])
