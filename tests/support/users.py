"""Acts as other users of the machine, which only root can do."""

import ctypes
import os
import pwd
import re
import subprocess
from pathlib import Path

# Accounts that every Linux has.
ARCHIVE, PRODUCER, STRANGER = (pwd.getpwnam(name) for name in ("daemon", "nobody", "bin"))
_CAPABILITIES = {"CAP_LEASE": 28}
_PR_SET_KEEPCAPS = 8
_CAPABILITY_VERSION_3 = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def command_of(user):
    """Options for `subprocess`."""
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "umask": 0o022, "cwd": "/"}


def shell_as(user, script):
    return subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **command_of(user))


def become(user):
    """For good. Import all that is needed first, since the user may be unable to read this Python."""
    _libc.prctl(_PR_SET_KEEPCAPS, 1, 0, 0, 0)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    use_capabilities([])


def may_use(name):
    """Root in a container lacks many capabilities."""
    [permitted] = re.findall(r"^CapPrm:\s*(\w+)", Path("/proc/self/status").read_text(), re.MULTILINE)
    return bool(int(permitted, 16) >> _CAPABILITIES[name] & 1)


def use_capabilities(names):
    kept = filter(may_use, _CAPABILITIES)
    effective, permitted = (sum(1 << _CAPABILITIES[name] for name in some) for some in (names, kept))
    if _libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)(effective, permitted)):
        raise OSError(ctypes.get_errno(), "capset")
