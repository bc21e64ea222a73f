import io
import os
import subprocess
import sys
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gumleaf.base import spill
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.containers.writing import tar_header


@pytest.fixture(autouse=True)
def small_memory(monkeypatch):
    monkeypatch.setattr(spill, "_ITEMS_IN_MEMORY", 3)
    monkeypatch.setattr(spill, "_PAGE", 2)


ANY_NAME = st.text("ab\0é\udcff", max_size=3)


@given(st.lists(ANY_NAME))
def test_a_spool_is_the_list_that_was_put_in_however_often_it_is_read(items):
    spool = Spool(items)
    assert list(zip(spool, spool, strict=True)) == [(item, item) for item in items]
    assert len(spool) == len(items)


@given(st.lists(st.tuples(st.booleans(), ANY_NAME, st.integers())))
def test_a_disk_dict_is_the_dict_that_was_put_in(steps):
    ours, theirs = DiskDict(), {}
    for overwrites, key, value in steps:
        if overwrites:
            ours[key] = theirs[key] = value
        else:
            assert ours.add(key, value) == (key not in theirs)
            theirs.setdefault(key, value)
    assert dict(ours.pairs()) == dict(ours) == theirs
    assert (len(ours), bool(ours), "absent" in ours) == (len(theirs), bool(theirs), False)


def test_what_is_spilled_leaves_no_file_behind(tmp_path):
    with spill.into(tmp_path):
        kept = Spool(range(100)), DiskDict((str(number), number) for number in range(100))
    assert [len(one) for one in kept] == [100, 100] and not os.listdir(tmp_path)


@given(st.text("a/é", min_size=1, max_size=120), st.integers(0, 8**12), st.integers(-(10**19), 10**19), st.booleans())
def test_a_tar_header_is_read_back_by_tarfile(name, size, mtime_ns, exact):
    header = tar_header(f"{name}x", size, mtime_ns, exact_date=exact)
    info = tarfile.TarFile(fileobj=io.BytesIO(header), encoding="utf-8").firstmember
    assert (info.name, info.size, info.mode, info.isfile()) == (f"{name}x", size, 0o644, True)
    assert abs(info.mtime - mtime_ns / 1e9) <= (1e-5 if exact else 1)


def test_the_name_that_a_killed_process_has_left_is_removed(tmp_path):
    script = (
        "import os, sqlite3, sys; from gumleaf.base import spill; sqlite3.connect = lambda *_, **__: os._exit(9)\n"
        "with spill.into(sys.argv[1]): spill.database(os)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=False)
    (tmp_path / "another's").touch()
    assert len(os.listdir(tmp_path)) == 2
    spill.tidy(tmp_path)
    assert os.listdir(tmp_path) == ["another's"]
