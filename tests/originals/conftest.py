import pytest

from tests.hub.conftest import browser

__all__ = ["browser"]


@pytest.fixture
def phone(own_home, pack):
    return own_home.device("phone")
