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

# These start a whole Airflow, and two cores carry no more than two at once.
LANES = {
    **dict.fromkeys(("test_drill.py", "test_wan_demo.py"), "first lane"),
    **dict.fromkeys(
        ("test_run_day.py", "test_days.py", "test_edited_demo.py", "test_replay.py", "test_many_machines.py"),
        "second lane",
    ),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A lane, or else a file, keeps to one worker. The lanes start first, since they take longest."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(LANES.get(item.path.name, item.location[0])))
    items.sort(key=lambda item: item.path.name not in LANES)


@pytest.fixture(scope="session")
def data():
    """The folder of real public files beside the checkout."""
    return shared_data()
