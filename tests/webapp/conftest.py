import pytest
from django.core.cache import cache

from tests.ledgers import started


@pytest.fixture
def facility(db, settings, tmp_path):
    """The tests' small facility, as the web application's."""
    cache.clear()
    settings.FACILITY = started(tmp_path)
    return settings.FACILITY
