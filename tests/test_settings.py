import pytest

from edge import Settings
from edge.errors import UsageError


def load(home, text, encoding="utf-8"):
    (home / "config.toml").write_text(text, encoding=encoding)
    return Settings.load(home)


def test_a_file_saved_on_windows_is_read(tmp_path):
    settings = load(tmp_path, 'runtime = "onnx"\r\njobs = 2\r\ndevice = "Küche"\r\n', "utf-8-sig")
    assert (settings.runtime, settings.jobs, settings.device) == ("onnx", 2, "Küche")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('runtime = "torch"', '`runtime` must be "litert" or "onnx"'),
        ("jobs = 0", "`jobs` must be"),
        ('jobs = "2"', "`jobs` must be a whole number from 1 to 256, not '2' in quotes"),
        ("jobs = true", "`jobs` must be"),
        ('timezone = "Mars/Olympus"', "`timezone` must be"),
        ("Jbos = 2", "unknown key `Jbos`; did you mean `jobs`"),
        ("[scan]\njobs = 2", "unknown key `scan`"),
        ("jobs = 2\nruntime = onnx\n", "line 2.*`runtime`"),
        ('jobs = 2\ndevice = "open', "`device`"),
        ("jobs = " + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, text, message):
    with pytest.raises(UsageError, match=rf"config\.toml: .*{message}"):
        load(tmp_path, text)


def test_settings_that_are_not_given_come_from_the_config_and_those_given_win(tmp_path):
    (tmp_path / "config.toml").write_text('timezone = "Asia/Tokyo"\nxmp = true\nlightroom = true')
    settings = Settings(home=tmp_path, xmp=False)
    assert (settings.timezone, settings.xmp, settings.lightroom) == ("Asia/Tokyo", False, True)
    assert settings.overridden(jobs=2).xmp is False
