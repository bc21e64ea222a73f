"""clamd through pyclamd, made safe: no shared connection, INSTREAM only, and only a literal OK counts as clean."""

import os
import re
import socket
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Literal

import pyclamd
from attrs import frozen

from gumleaf.base.problems import Code, SystemFault, fault
from gumleaf.base.settings import ClamavSettings
from gumleaf.base.streams import coalesced

USUAL_SOCKETS = ("/run/clamav/clamd.ctl", "/run/clamd.scan/clamd.sock", "/run/clamav/clamd.sock")
_UNREAD = ("Heuristics.Limits.", "Heuristics.Encrypted.")
_LONGEST_LINE = 4096


@frozen
class Reply:
    verdict: Literal["clean", "infected", "not_scanned"]
    note: str = ""


def address(settings: ClamavSettings) -> str:
    return settings.socket or next(filter(os.path.exists, USUAL_SOCKETS), USUAL_SOCKETS[0])


def _host_and_port(address: str) -> tuple[str, int] | None:
    match = re.fullmatch(r"\[?([^/\]]+)\]?:(\d+)", address)
    return (match[1], int(match[2])) if match else None


def is_there(settings: ClamavSettings) -> bool:
    """A `host:port` was named on purpose, so only a socket file can be absent."""
    return bool(_host_and_port(address(settings))) or os.path.exists(address(settings))


class Connection(pyclamd.pyclamd._ClamdGeneric):  # type: ignore[misc]
    """One command. pyclamd's own scan reads a dropped connection as clean, and may send only part of a chunk."""

    clamd_socket: socket.socket

    def __init__(self, settings: ClamavSettings) -> None:
        self._address, self._timeout = address(settings), settings.timeout or None
        self._all_sent = False
        self._received = b""

    def _init_socket(self) -> None:
        if target := _host_and_port(self._address):
            self.clamd_socket = socket.create_connection(target, self._timeout)
            return
        self.clamd_socket = socket.socket(socket.AF_UNIX)
        # Set so, a connect waits for a place in a busy clamd's backlog; with Python's timeout it would fail at once.
        self.clamd_socket.setsockopt(
            socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", int(self._timeout or 0), 0)
        )
        self.clamd_socket.connect(self._address)
        self.clamd_socket.settimeout(self._timeout)

    def engine(self) -> str:
        """The versions of ClamAV and of its signatures."""
        try:
            version = str(self.version())
        except OSError as error:
            raise self._outage(error) from None
        finally:
            self.close()
        if not version.startswith("ClamAV") and version != "COMMAND UNAVAILABLE":
            raise self._outage("it gave no version")
        return version if version.startswith("ClamAV") else "ClamAV"

    def send(self, chunks: Iterable[bytes]) -> None:
        """Starts a scan. clamd works on it while the caller sends the next file on another connection."""
        self._start(_command_for(chunks))

    def send_several(self, files: Iterable[bytes]) -> None:
        """For small files, whose scan takes less time than a connection. None may be longer than clamd takes."""
        commands = chain.from_iterable(_command_for([data]) for data in files)
        self._start(chain([b"nIDSESSION\n"], commands, [b"nEND\n"]))

    def _start(self, pieces: Iterable[bytes]) -> None:
        try:
            self._init_socket()
        except OSError as error:
            raise self._outage(error) from None
        self._all_sent = all(map(self._write, coalesced(pieces)))

    def refuses(self, length: int) -> bool:
        """Announces a stream of this length and hangs up. clamd objects at once if it is too long."""
        try:
            self._init_socket()
            self.clamd_socket.sendall(b"nINSTREAM\n" + struct.pack("!L", length) + b"\0")
            self.clamd_socket.shutdown(socket.SHUT_WR)
            return self.clamd_socket.recv(4096).startswith(b"INSTREAM size limit exceeded")
        except OSError as error:
            raise self._outage(error) from None
        finally:
            self.close()

    def _write(self, data: bytes) -> bool:
        try:
            self.clamd_socket.sendall(data)
        except OSError:  # clamd hangs up at StreamMaxLength, or died. Its reply tells which.
            return False
        return True

    def reply(self) -> Reply:
        return self.replies(1)[0]

    def replies(self, count: int) -> list[Reply]:
        """In the order of the files."""
        try:
            self._receive(count)
        except OSError as error:
            raise self._outage(error) from None
        finally:
            self.close()
        return list(map(self._understood, self._lines(count)))

    def replies_so_far(self, count: int) -> dict[int, Reply]:
        """After an outage, by the index of the file. It waits for nothing."""
        with suppress(OSError, AttributeError):
            self.clamd_socket.setblocking(False)
            self._receive(count)
        replies = {}
        for index, line in enumerate(self._lines(count)):
            with suppress(SystemFault):
                replies[index] = self._understood(line)
        return replies

    def _receive(self, count: int) -> None:
        while self._received.count(b"\n") < count and len(self._received) < count * _LONGEST_LINE:
            if not (data := self.clamd_socket.recv(_LONGEST_LINE)):
                return
            self._received += data

    def _lines(self, count: int) -> list[str]:
        """One for each file. In a session clamd numbers them, and answers as each is done."""
        lines = [line.decode(errors="backslashreplace") for line in self._received.splitlines(keepends=True)]
        if count == 1:
            return lines[:1] or [""]
        by_number = {number: rest for number, _, rest in (line.partition(": ") for line in lines)}
        return [by_number.get(str(number), "") for number in range(1, count + 1)]

    def _understood(self, line: str) -> Reply:
        if line == "stream: OK\n" and self._all_sent:
            return Reply("clean")
        if found := re.fullmatch(r"stream: (.+) FOUND\n", line):
            unread = found[1].startswith(_UNREAD)
            return (
                Reply("not_scanned", f"clamd could not read all of it ({found[1]})")
                if unread
                else Reply("infected", found[1])
            )
        if line.startswith("INSTREAM size limit exceeded"):
            return Reply("not_scanned", "it is larger than clamd's StreamMaxLength")
        raise self._outage(line.strip() or "it closed the connection without a verdict")

    def close(self) -> None:
        with suppress(AttributeError):
            self._close_socket()

    def _outage(self, cause: object) -> SystemFault:
        self.close()
        message = f"clamd at {self._address} failed: {cause}. Start it, or set clamav.enabled = false."
        return fault(Code.SCANNER_UNAVAILABLE, message)


def _command_for(chunks: Iterable[bytes]) -> Iterator[bytes]:
    frames = (struct.pack("!L", len(chunk)) + chunk for chunk in chunks if chunk)
    return chain([b"nINSTREAM\n"], frames, [bytes(4)])


def scan_chunks(settings: ClamavSettings, chunks: Iterable[bytes]) -> Reply:
    with closing(Connection(settings)) as connection:
        connection.send(chunks)
        return connection.reply()


def scan_bytes(settings: ClamavSettings, data: bytes) -> Reply:
    return scan_chunks(settings, [data])
