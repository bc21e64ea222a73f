"""Empty files, which only their paths can close."""

import random

from tests.support.packages import native


def test_a_restriction_covers_just_what_lies_at_its_path_however_long_that_is(site, database):
    chance, deep = random.Random(3), "/".join(["𝄞é" * 20] * 12)
    tops = ["", "a/", "a/a/", "ab/", "a b/%/", *(f"{deep}/{'x' * more}/" for more in (6, 7, 8, 9, 30))]
    folders = [top + below for top in tops for below in ("", "c/", "cc/", "c/c/")]
    paths = [folder + name for folder in folders for name in ("1", "11", "é.txt")]
    for id, number in (("few", 3), ("many", 7)):
        site.store(native(dict.fromkeys(paths, b""), id), audience="public")
        hidden = chance.sample(folders[1:], number) + chance.sample(paths, 2 * number)
        site.restrict(id, "A donor's wish", path=hidden, hide=True)
        seen = [one for one in paths if not any(one == at or (at[-1] == "/" and one.startswith(at)) for at in hidden)]
        assert sorted(file.path for file in site.seen_by(None).files(id)) == sorted(seen)
