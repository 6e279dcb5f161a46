import pytest
from hypothesis import HealthCheck, settings

from codes import registry
from tests.needs import shared_data

pytest_plugins = ["tests.database", "tests.demo", "tests.world"]
registry.BUILT_IN["doubler"] = "tests.doubler:Doubler"

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real public files beside the checkout."""
    return shared_data()
