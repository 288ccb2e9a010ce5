import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.media.dates import parse_stamp, stamp_from_name
from edge.util.times import from_seconds


def shown(stamp):
    return stamp and (str(from_seconds(stamp.seconds)), stamp.kind, stamp.offset_s)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2005:08:13 09:47:23", ("2005-08-13 09:47:23", "wall", None)),
        ("2005/8/3 9:47", ("2005-08-03 09:47:00", "wall", None)),
        ("2005.08.13 09.47.23\0\0", ("2005-08-13 09:47:23", "wall", None)),
        ("2005:08:13 09:47:23 PM", ("2005-08-13 21:47:23", "wall", None)),
        ("2005-08-13T09:47:23.31-03:30", ("2005-08-13 09:47:23", "wall", -12600)),
        ("2005-08-13T09:47:23+09:17", ("2005-08-13 09:47:23", "wall", None)),
        ("2005-08-13T09:47:23Z", ("2005-08-13 09:47:23", "utc", None)),
        ("2005-08-13", ("2005-08-13 00:00:00", "date", None)),
        *((text, None) for text in ("", "    :  :     :  :  ", "0000:00:00 00:00:00", "2005:08:13 24:47:23")),
        *((text, None) for text in ("20005:08:13 09:47:23", "2005:02:30 09:00:00", "2005", "2005-08", "2005-11")),
    ],
)
def test_dates_in_metadata(text, expected):
    assert shown(parse_stamp(text, "exif")) == expected


@pytest.mark.parametrize(
    ("name", "time", "kind"),
    [
        ("IMG_20200130_095718", "09:57:18", "wall"),
        ("IMG20200130095718", "09:57:18", "wall"),
        ("PXL_20200130_095718593.MP", "09:57:18", "utc"),
        ("telegram_2020-01-30_09-57-18", "09:57:18", "wall"),
        ("signal-2020-01-30-095718", "09:57:18", "wall"),
        ("Screenshot_20200130-095718_Maps", "09:57:18", "wall"),
        ("Screenshot 2020-01-30 at 9.57.18\u202fPM", "21:57:18", "wall"),
        ("WhatsApp Image 2020-01-30 at 09.57.18 (1)", "09:57:18", "wall"),
        ("IMG-20200130-WA0001", "00:00:00", "date"),
        ("2020-01-30 Rome 004", "00:00:00", "date"),
    ],
)
def test_dates_in_file_names(name, time, kind):
    assert shown(stamp_from_name(name)) == (f"2020-01-30 {time}", kind, None)


@pytest.mark.parametrize(
    "name", ["IMG_1234", "P1020304", "a20200130f", "23481593101_ef7d55f39d_o", "20201345", "30-01-2020"]
)
def test_other_numbers_are_not_dates(name):
    assert stamp_from_name(name) is None


@given(st.text("0123456789:-/ TZ+._APM", max_size=30))
def test_any_text_gives_a_plausible_time_or_none(text):
    for stamp in filter(None, (parse_stamp(text, "exif"), stamp_from_name(text))):
        assert 1826 <= from_seconds(stamp.seconds).year < 2100
