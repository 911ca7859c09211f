from typing import Iterator

import pytest
from django.conf import settings
from django.test import utils


def pytest_sessionstart(session: pytest.Session) -> None:
    session.django_runner = utils.get_runner(settings)(verbosity=0, interactive=False)


@pytest.fixture(autouse=True, scope="session")
def django_runner(request: pytest.FixtureRequest, django_test_environment: None) -> Iterator[None]:
    utils.teardown_test_environment()
    request.session.django_runner.setup_test_environment()
    yield
