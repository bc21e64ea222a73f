"""What the plain install brings, by the packages' own metadata. That does not cover libraries inside wheels."""

import re
import tomllib
from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.servers import ROOT


def needed_by(requirements, extra="", seen=None):
    seen = set() if seen is None else seen
    for one in map(Requirement, requirements or ()):
        if not one.marker or one.marker.evaluate({"extra": extra}):
            for key in {(canonicalize_name(one.name), its) for its in ("", *one.extras)} - seen:
                seen.add(key)
                needed_by(distribution(one.name).requires, key[1], seen)
    return {name for name, _ in seen}


def licence_of(name):
    said = distribution(name).metadata
    classifiers = [one for one in said.get_all("Classifier", []) if one.startswith("License")]
    return " ".join([said.get("License-Expression") or said.get("License", "").partition("\n")[0], *classifiers])


def test_the_manual_names_each_licence_that_is_not_permissive_and_none_is_only_the_gpl():
    plain = needed_by(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    page = (ROOT / "docs/programmers/dependencies.md").read_text()

    def under(pattern):
        return {name for name in plain if re.search(pattern, licence_of(name))}

    def listed(row):
        return set(re.search(rf"^\| {row}[^|]*\| (.*?) \|", page, re.MULTILINE)[1].split(", "))

    assert (under("LGPL"), under(r"\bMPL")) == (listed("LGPL"), listed("MPL"))
    assert under(r"\bA?GPL|Affero") == under("Artistic") == listed("Artistic")
