"""Tells an archive from a copy of it.

A copy of a home has the same ids as the original, and still names the locations that were not copied with it. If both
wrote there, each would take the other's versions for its own. So each marker says where the archive lay when it last
wrote, in terms that copying changes.
"""

import os

from pydantic import BaseModel, ConfigDict


class Place(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    """A real path, or a URL."""
    inode: int | None = None
    """Tells a folder from its copy at the same path on another machine."""

    @classmethod
    def of_home(cls, path: str) -> "Place":
        return cls(name=path, inode=os.stat(path).st_ino)

    @classmethod
    def of_location(cls, name: str) -> "Place":
        if "://" in name:
            return cls(name=name)
        try:  # Not the root's own inode, which is the same for every disk that is mounted there.
            return cls(name=os.path.realpath(name), inode=os.stat(f"{name}/extensions").st_ino)
        except OSError:
            return cls(name=os.path.realpath(name))


class Owner(BaseModel):
    """Where the home, the primary and the marker's own location lay."""

    model_config = ConfigDict(frozen=True)

    home: Place
    primary: Place | None
    location: Place


def is_left_behind(then: Owner, now: Owner, *, catalogue_is_copied: bool) -> bool:
    """Whether a location is where it was, while the archive that names it is not.

    A new home that is pointed at the same primary is no copy: it is another way into the one archive.
    """
    archive_moved = then.home != now.home and (then.primary != now.primary or catalogue_is_copied)
    came_along = then.location.name != now.location.name and _way_from_home(then) == _way_from_home(now)
    return archive_moved and then.location.inode == now.location.inode and not came_along


def _way_from_home(owner: Owner) -> str | None:
    return os.path.relpath(owner.location.name, owner.home.name) if owner.location.inode else None
