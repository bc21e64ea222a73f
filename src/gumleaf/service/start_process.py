"""Prints why a desk must not start for this home, if it must not. It is a process of its own, since whatever has
opened storage can no longer be forked."""

from contextlib import suppress

from gumleaf.base.home import Home
from gumleaf.base.problems import GumleafError
from gumleaf.service import opening


def main() -> None:
    with suppress(GumleafError):  # An outage stops no start. Whatever needs storage reports it.
        if left_behind := opening.repository_of(Home.at()).locations().with_late.left_behind:
            print(
                f"This home was restored, copied or moved, so it may not know what {left_behind[0].path} says has "
                "been closed since. If it is the real archive now, run `gumleaf recover --relocate` first. For a "
                "drill, take that out of the settings."
            )


if __name__ == "__main__":
    main()
