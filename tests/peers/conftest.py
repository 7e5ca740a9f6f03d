import shutil

import pytest

pytest.register_assert_rewrite("project")

from project import Project  # noqa: E402


def pytest_sessionstart():
    if shutil.which("relion_preprocess") is None:
        pytest.exit("RELION is not on PATH; on Debian or Ubuntu, install the package relion", 1)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
