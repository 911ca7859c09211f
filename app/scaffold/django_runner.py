import sys
from typing import Iterator

import pytest

# Settings often look for this word. Pytest has read its own arguments by now.
sys.argv.insert(1, "test")


def pytest_sessionstart(session: pytest.Session) -> None:
    from django.conf import settings
    from django.test.utils import get_runner

    session.django_runner = get_runner(settings)(verbosity=0, interactive=False)


@pytest.fixture(autouse=True, scope="session")
def django_runner(request: pytest.FixtureRequest, django_test_environment: None) -> Iterator[None]:
    from django.test.utils import teardown_test_environment

    teardown_test_environment()
    request.session.django_runner.setup_test_environment()
    yield
