"""One laboratory for the whole run; its findings are written when the run ends."""

import pytest

from validation.instruments.laboratory import Laboratory
from validation.instruments.report import OUTPUT, write_table
from validation.paper import workers


def pytest_addoption(parser):
    parser.addoption("--base-seed", type=int, default=0, help="picks other samples")


@pytest.fixture(scope="session")
def output(request):
    return OUTPUT / f"seed-{request.config.getoption('--base-seed')}"


@pytest.fixture(scope="session")
def laboratory(request, output):
    laboratory = Laboratory(request.config.getoption("--base-seed"))
    with workers():
        yield laboratory
    write_table(laboratory.rows, output / "findings.csv")
