import pytest

from tests.support import unavailable
from tools.browser import chromium, find_chromium


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        unavailable("chromium is not installed")
    with chromium() as running:
        yield running
