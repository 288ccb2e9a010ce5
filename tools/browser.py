"""Headless Chromium, for the tests, benchmarks and screenshots of the hub's page."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

# Chromium draws parts of each window's toolbar as pages of their own, even headless, which more than doubles its cost.
_NO_TOOLBAR_PAGES = "--disable-features=InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup"


def find_chromium() -> str | None:
    """Find Chromium, by preference its headless shell, which is the quickest."""
    names = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=[_NO_TOOLBAR_PAGES])
