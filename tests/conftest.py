from pathlib import Path

from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, since a first call compiles.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--small", action="store_true", help="run only the tests in tests/small.txt")


def pytest_configure(config):
    if config.getoption("small"):
        settings.register_profile("small", settings.get_profile("seeded"), max_examples=8)
        settings.load_profile("small")


def pytest_collection_modifyitems(config, items):
    if config.getoption("small"):
        listed = set(Path(__file__).with_name("small.txt").read_text(encoding="utf_8").splitlines())
        items[:] = [
            item
            for item in items
            if listed & {item.path.name, f"{item.path.name}::{item.originalname}"}
        ]
