"""The versions that `pyproject.toml` allows are those that the code can run on."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support.servers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
AT_RUN_TIME = [
    *PROJECT["dependencies"],
    *(line for extra in ("enduro", "media", "postgres") for line in PROJECT["optional-dependencies"][extra]),
]
ALLOWED = {canonicalize_name(each.name): each.specifier for each in map(Requirement, AT_RUN_TIME)}


def pinned(name):
    pins = map(Requirement, (ROOT / "requirements.txt").read_text().splitlines())
    return [Version(version.version) for pin in pins if pin.name == name for version in pin.specifier]


def test_every_dependency_has_a_lower_bound_and_is_pinned_within_its_bounds():
    for name, allowed in ALLOWED.items():
        assert any(bound.operator in (">=", "==") for bound in allowed), name
        assert pinned(name) and all(version in allowed for version in pinned(name)), name


@pytest.mark.parametrize("name", ["prefect", "py7zr", "pygfried", "pyclamd"])
def test_a_library_whose_insides_are_used_is_held_to_the_minor_version_that_is_tested(name):
    [tested] = pinned(name)
    assert f"{tested.major}.{tested.minor + 1}.0" not in ALLOWED[name]
    assert f"{tested.major}.{tested.minor - 1}.99" not in ALLOWED[name]


@pytest.mark.parametrize(
    ("name", "too_old"),
    [
        ("temporalio", "1.20.0"),  # The worker fails at import.
        ("brotli", "1.1.0"),  # It has no limit on its output.
    ],
)
def test_a_version_that_is_known_not_to_work_is_not_allowed(name, too_old):
    assert too_old not in ALLOWED[name]
