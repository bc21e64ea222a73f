"""Has the kernel shut a helper in. Landlock keeps it from files, and seccomp from sockets and other processes.

Neither needs a privilege, neither can be undone, and both hold for every program that the helper starts.
"""

import errno
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

_PROGRAMS_AND_FONTS = """
    /bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share /nix/store
    /usr/local/lib /usr/local/lib64 /usr/local/share/fonts /var/cache/fontconfig /var/lib/libreoffice
    /var/spool/libreoffice /etc/fonts /etc/libreoffice /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/papersize
    /etc/nsswitch.conf /etc/passwd /dev/urandom /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
"""
_REFUSED_CALLS = """
    connect io_uring_setup
    kill tkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_open ptrace process_vm_readv process_vm_writev setsid setpgid
    shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop semtimedop semctl mq_open mq_unlink
    add_key keyctl request_key
    truncate setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
    inotify_add_watch fanotify_init open_by_handle_at
    bpf perf_event_open init_module finit_module delete_module kexec_load kexec_file_load reboot
"""
"""By line: the network; other processes; memory shared with them; the user's keys; what Landlock lets a process do to
any file; and what would let root out."""
_IGNORED_CALLS = """
    bind listen
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
"""
"""These do nothing, and report success. LibreOffice would not start otherwise: it listens for a second instance."""
_KIND_OF_SOCKET = 0xF
_LANDLOCK_WITH_TRUNCATE = 3


_gaps: list[str] = []


def confine(given: str, own: str) -> None:
    """Leaves this process two folders, one to read and one to write, as far as the kernel can.

    It must come before any thread starts, since it binds only the calling thread and what that starts.
    """
    for shut, gap in (
        (partial(_shut_files, given, own), "Parsers can reach this user's files. Use Linux 6.2 or later with Landlock"),
        (_shut_sockets, "Parsers can reach the network. Use Linux with seccomp, and install libseccomp"),
    ):
        try:
            shut()
        except Exception as error:  # Each library has its own ways to say that this system lacks something.
            _gaps.append(f"{gap} ({' '.join(str(error).split())}).")


def gaps(private: list[str]) -> list[str]:
    """A job for a helper: what the kernel could not do for it, or else which of these paths it can open even so."""
    return _gaps or [
        f"Parsers can read {path}, since it lies among programs or on Python's path. Move it."
        for path in private
        if _can_open(path)
    ]


def _can_open(path: str) -> bool:
    with suppress(OSError):
        os.close(os.open(path, os.O_RDONLY))
        return True
    return False


def _shut_files(given: str, own: str) -> None:
    from landlock import FSAccess, Ruleset, landlock_abi_version

    rules, read = Ruleset(), FSAccess.READ_FILE | FSAccess.READ_DIR
    for path in _installed():
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            rules.allow(path, rules=read | FSAccess.EXECUTE if os.path.isdir(path) else FSAccess.READ_FILE)
    with suppress(FileNotFoundError):
        os.open("/proc/self", os.O_PATH)  # Left open, since the kernel forgets a rule on /proc once nothing uses it.
        rules.allow("/proc/self", rules=read)
    rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
    rules.allow(given, rules=read | FSAccess.REMOVE_FILE)
    # Only plain files and folders, so that what gumleaf takes from there cannot lead it elsewhere.
    special = FSAccess.MAKE_SYM | FSAccess.MAKE_FIFO | FSAccess.MAKE_SOCK | FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK
    rules.allow(own, rules=FSAccess.all() & ~special & ~FSAccess.EXECUTE)
    rules.apply()
    if landlock_abi_version() < _LANDLOCK_WITH_TRUNCATE:
        raise OSError("this kernel keeps them from reading and writing those, but not from emptying them")


def _installed() -> Iterator[str | Path]:
    yield from _PROGRAMS_AND_FONTS.split()
    yield from sys.path
    yield Path(__file__).parents[1]  # An editable install is not on that path.
    yield from (Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    yield from filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    for program in filter(None, map(shutil.which, ("soffice", "libreoffice"))):
        if (folder := Path(program).resolve().parent).name == "program":  # Its makers install it below /opt.
            yield folder.parent


def _shut_sockets() -> None:
    import pyseccomp as seccomp

    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    for action, calls in ((refuse, _REFUSED_CALLS), (seccomp.ERRNO(0), _IGNORED_CALLS)):
        for call in calls.split():
            if (number := seccomp.resolve_syscall(seccomp.Arch.NATIVE, call)) >= 0:  # Processors differ in their calls.
                rules.add_rule(action, number)
    # A Unix stream socket that can neither connect nor listen reaches nobody. Any other kind might.
    for call in ("socket", "socketpair"):
        rules.add_rule(refuse, call, seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW, socket.SOCK_SEQPACKET):
            rules.add_rule(refuse, call, seccomp.Arg(1, seccomp.MASKED_EQ, _KIND_OF_SOCKET, kind))
    rules.add_rule(refuse, "tgkill", seccomp.Arg(0, seccomp.NE, os.getpid()))
    rules.add_rule(refuse, "prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    rules.load()
