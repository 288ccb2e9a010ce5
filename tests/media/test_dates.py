from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.media.dates import parse_date, parse_stamp
from edge.media.name_dates import stamp_from_name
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
    ("text", "start", "kind"),
    [
        *((text, "1978-01-01", "year") for text in ("1978", "1978-00-00", "19780000", "1978:  :     :  :  ")),
        *((text, "1978-06-01", "month") for text in ("1978-06", "1978:6", "1978:06:00 00:00:00", "19780600")),
        ("1978-10", "1978-10-01", "month"),
    ],
)
def test_a_year_or_a_month_alone_is_a_date(text, start, kind):
    assert shown(parse_date(text, "xmp")) == (f"{start} 00:00:00", kind, None)


@pytest.mark.parametrize(
    "text", ["0000:00:00 00:00:00", "1978-13", "1978-02-30", "19781", "9999", "2005:08:13 24:47:23"]
)
def test_a_wrong_date_is_not_cut_down_to_its_year(text):
    assert parse_date(text, "xmp") is None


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
        ("WhatsApp Image 2020-01-30 at 12.57.18 AM", "00:57:18", "wall"),
        ("Captura de pantalla 2020-01-30 a la(s) 9.57.18 p.\u00a0m.", "21:57:18", "wall"),
        ("Captura de Tela 2020-01-30 a\u0300s 21.57.18", "21:57:18", "wall"),
        ("Screen Shot 2020-01-30 at 9.57.18 p.m.", "21:57:18", "wall"),
        ("Skärmavbild 2020-01-30 kl. 21.57.18", "21:57:18", "wall"),
        ("Schermata 2020-01-30 alle 21.57.18", "21:57:18", "wall"),
        ("Снимок экрана 2020-01-30 в 21.57.18", "21:57:18", "wall"),
        ("Gambar WhatsApp 2020-01-30 pukul 21.57.18_ab12", "21:57:18", "wall"),
        ("ภาพถ่ายหน้าจอ 2020-01-30 เวลา 21.57.18", "21:57:18", "wall"),
        ("WhatsApp छवि 2020-01-30 को 21.57.18", "21:57:18", "wall"),
        ("צילום מסך 2020\u200f-01-30 ב-21.57.18", "21:57:18", "wall"),
        ("截屏2020-01-30 下午9.57.18", "21:57:18", "wall"),
        ("스크린샷 2020-01-30 오후 9.57.18", "21:57:18", "wall"),
        ("Photo 2020-01-30, 9 57 18 PM", "21:57:18", "wall"),
        ("2020-01-30 09.57.18 Amsterdam", "09:57:18", "wall"),
        *((name, "09:57:18", "utc") for name in ("1580378238", "1580378238123", "FB_IMG_1580378238123")),
        *((name, "09:57:18", "utc") for name in ("mmexport1580378238123", "cam2_1580378238", "IMG_1580378238 (1)")),
        ("front_door-1580378238.123456-ab12cd", "09:57:18", "utc"),
        *((name, "09:57:18", "wall") for name in ("2020-01-30/09-57-18", "2020/01/30/09-57-18-02", "20200130/095718")),
        *((name, "09:57:18", "wall") for name in ("2020-01-30/images/door_09.57.18", "2020-01-30/cam1_09-57-18")),
        *((name, "09:57:18", "utc") for name in ("2020-01-30_09-57-18_UTC", "20200130T095718Z")),
        *((name, "09:57:18", "wall") for name in ("2020_0130_095718_001F", "2020-1-30 kello 9.57.18")),
        *((name, "09:57:18", "wall") for name in ("2020年1月30日 9時57分18秒", "2020-01-30 09.57.18 Zoo")),
        ("IMG-20200130-WA0001", "00:00:00", "date"),
        ("2020-01-30 Rome 004", "00:00:00", "date"),
        ("2020-01-30 Rome 120004", "00:00:00", "date"),
    ],
)
def test_dates_in_file_names(name, time, kind):
    assert shown(stamp_from_name(Path(f"/photos/{name}.jpg"))) == (f"2020-01-30 {time}", kind, None)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "IMG_1234",
            "P1020304",
            "a20200130f",
            "23481593101_ef7d55f39d_o",
            "20201345",
            "30-01-2020",
            "20990101_120000",
        ),
        *("1580378238_ef7d55f39d_o", "Snapchat-1580378238", "received_1580378238123456", "shutterstock_1580378238"),
        *("1234567890", "0000000001", "9580378238123", "1999999999999", "ab1580378238123", "EAN_1580378238123"),
        *("pexels-photo-20110512", "344567890_20150612_1234567890123456789_n"),
        *("3f1580378238123", "1580378238_1580378239_n", "10153_1580378238123_99812_n"),
        *("2020-01-30/000123", "2020-01-30/IMG_123456", "2020-01-30/25-57-18", "2020-01-30/DSC01234", "09-57-18"),
    ],
)
def test_other_numbers_are_not_dates(name):
    assert stamp_from_name(Path(f"/photos/{name}.jpg")) is None


@given(st.text("0123456789:-/ TZ+._APM", max_size=30))
def test_any_text_gives_a_plausible_time_or_none(text):
    for stamp in filter(None, (parse_date(text, "exif"), stamp_from_name(Path(f"/{text}.jpg")))):
        assert 1826 <= from_seconds(stamp.seconds).year < 2100
