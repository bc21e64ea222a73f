import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gumleaf.model import names
from gumleaf.model.files import special_file
from gumleaf.model.symlinks import Links
from tests.support.effort import effort


def ends(targets):
    links = [special_file(path, 0, "link", target) for path, target in targets.items()]
    return dict(zip(targets, map(Links(links).end_of, links), strict=True))


@given(st.lists(st.sampled_from([b"\\", b"x", b"5c", b"e9", b"\\xe9", b"\xe9", b"\xc3", b"\xa9", b"/"])).map(b"".join))
def test_a_readable_name_gives_back_its_bytes(name):
    spelt = names.readable(name.decode(errors="surrogateescape"))
    assert names.as_bytes(spelt.encode().decode()) == name


@pytest.mark.parametrize(
    "targets",
    [
        {"z": "..\\up"},
        {"z": "C:\\Users"},
        {"Top": ".", "z": "top/.."},
        {"A": "d/e", "a": ".", "z": "A/.."},
        {"d/Up": "..", "d/up/z": "../.."},
    ],
)
def test_a_link_leads_outside_if_it_does_on_any_file_system(targets):
    assert list(ends(targets).values())[-1] is None


def test_a_chain_of_any_length_is_no_way_out():
    chain = {f"l{number}": f"l{number + 1}" for number in range(3000)} | {"l3000": ".."}
    assert set(ends(chain).values()) == {None}


def test_the_file_system_agrees_on_where_links_lead(tmp_path_factory):
    steps = st.lists(st.sampled_from(["..", "..", ".", "d", "e", "x", "y"]), min_size=1, max_size=4).map("/".join)

    @settings(max_examples=effort(150, 3000), deadline=None)
    @given(st.dictionaries(st.sampled_from(["x", "y", "d/x", "d/y", "d/e/x", "d/e/y"]), steps))
    def compare(targets):
        (top := tmp_path_factory.mktemp("links").resolve() / "content").joinpath("d/e").mkdir(parents=True)
        inside = {path: end for path, end in ends(targets).items() if end is not None}
        for path, target in targets.items():
            os.symlink(target, top / path)
        for path in (path for path in targets if os.path.exists(top / path)):
            real = (top / path).resolve()
            assert real == top / inside[path] if path in inside else not real.is_relative_to(top)

    compare()
