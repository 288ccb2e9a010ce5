"""Clock readings as whole seconds, and back."""

from datetime import datetime, timedelta

HOUR_S = 3600
DAY_S = 24 * HOUR_S
_EPOCH = datetime(1970, 1, 1)


def to_seconds(clock_reading: datetime) -> int:
    return (clock_reading - _EPOCH) // timedelta(seconds=1)


def from_seconds(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def offset_text(offset_s: int) -> str:
    return "{}{:02}:{:02}".format("-" if offset_s < 0 else "+", *divmod(abs(offset_s) // 60, 60))
