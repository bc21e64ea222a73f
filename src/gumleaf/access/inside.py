"""The members of stored files. Each is taken out when it is asked for, and obeys all that its file obeys."""

import json
from collections.abc import Iterator
from typing import BinaryIO

import attrs
from attrs import evolve, field, frozen

from gumleaf import policy
from gumleaf.access import made, streaming
from gumleaf.access.streaming import OpenFile
from gumleaf.auditlog import log_entries
from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.space import require_space
from gumleaf.base.streams import chunks_of, read_file, read_from_start, sha256, write_file
from gumleaf.catalogue import members
from gumleaf.catalogue.members import Holder, Step
from gumleaf.model.findings import extension_of
from gumleaf.model.members import Member
from gumleaf.model.results import Value
from gumleaf.parsers import pool, renditions, text
from gumleaf.parsers.renditions import Kind
from gumleaf.policy import Principal
from gumleaf.preservation.examining import inside
from gumleaf.repository import Repository


@frozen(kw_only=True)
class MemberView(Value):
    member: Member
    above: list[str]
    """The members that it lies in, the outermost first."""
    preview: Kind | None
    obstacles: list[Problem]
    """What keeps it from being delivered."""
    pages: int = 1
    headers: dict[str, str] = field(factory=dict)
    body: str = ""
    thread: list[Member] = field(factory=list)
    """These three are for a message."""


@frozen(repr=False, kw_only=True)
class OpenMember(OpenFile):
    _way: list[Step]

    @property
    def member(self) -> Member:
        return self._way[-1].member

    @property
    def path(self) -> str:
        return f"{self.stored_path}/{self.member.member}"

    @property
    def size(self) -> int:
        return self.member.size

    @property
    def sha256(self) -> str:
        return self.member.sha256

    def _verified(self, start: int, end: int | None) -> Iterator[bytes]:
        return self._stretch(self._way, start, end)

    def _stretch(self, way: list[Step], start: int, end: int | None) -> Iterator[bytes]:
        """What holds the member is not read whole for this. The member's own digest vouches for the way."""
        if not way:
            yield from OpenFile._verified(self, start, end)
            return
        repository, digest = self._repository, way[-1].member.sha256
        file = made.kept(repository, self.source.asset_id, name := f"{digest}-member")
        if file and way is self._way and sha256(read_from_start(file.fileno())) != digest:
            file.close()
            file = None
        with file or self._taken(way, name) as file:
            file.seek(start)
            yield from chunks_of(file, None if end is None else end - start)

    def _taken(self, way: list[Step], name: str, *, is_last_try: bool = False) -> BinaryIO:
        *above, (address, member) = way
        repository, settings = self._repository, self._repository.settings
        start, end = address[1:] if address[0] == "mailbox" else (0, (above[-1].member if above else self._file).size)
        with repository.scratch_folder() as work:
            require_space(work, end - start + member.size)
            write_file(holder := work / "holder", self._stretch(above, start, end))
            allowance = pool.Allowance.for_a_file(settings.parsers, end - start + member.size, 5)
            try:
                pool.run(
                    inside.take,
                    allowance,
                    holder,
                    target := work / "member",
                    address,
                    settings.containers.zip_code_page,
                )
                cause = (
                    "" if sha256(read_file(target)) == member.sha256 else "it is not what the last examination found"
                )
            except pool.ParserFailed as failure:
                cause = str(failure).replace(str(holder), "the file")
            if not cause:
                return made.keep(repository, self.source.asset_id, name, target, self.admit_again)
        if is_last_try or not above:
            raise rejection(Code.MEMBER_UNREADABLE, f"It could not be taken out: {cause}.", self.path)
        made.forget(repository, self.source.asset_id, [f"{one.member.sha256}-member" for one in above])
        return self._taken(way, name, is_last_try=True)


def holder_of(repository: Repository, who: Principal, either_id: str, path: str, version: int | None) -> Holder:
    with repository.catalogue.reading() as connection:
        return members.holder(connection, policy.visible(who), either_id, version, path)


def within(opened: OpenFile, repository: Repository, who: Principal, member: str) -> OpenMember:
    """Of a file that has been admitted."""
    file = holder_of(repository, who, opened.source.asset_id, opened.path, opened.source.commit.version)
    with repository.catalogue.reading() as connection:
        way = members.way_to(connection, file, member)
    if not way[-1].member.sha256:
        cause = way[-1].member.unread or "it is a link or a device"
        raise rejection(Code.MEMBER_UNREADABLE, f"It has no bytes to give: {cause}.", f"{opened.path}/{member}")
    return OpenMember(**{str(one.alias): getattr(opened, one.name) for one in attrs.fields(OpenFile)}, way=way)


def view(
    repository: Repository, who: Principal, either_id: str, path: str, member: str, version: int | None
) -> MemberView:
    """An empty `member` is the stored file itself, if that is a message."""
    file = holder_of(repository, who, either_id, path, version)
    with repository.catalogue.reading() as connection:
        *above, (_, found) = members.way_to(connection, file, member)
        is_a_message = found.sender is not None
        thread = members.thread_of(connection, policy.visible(who), file, member) if is_a_message else []
    shown = MemberView(
        member=found, above=[one.member.member for one in above], preview=None, obstacles=[], thread=thread
    )
    try:
        opened = streaming.admitted(repository, who, either_id, path, file.version)
        opened = within(opened, repository, who, member) if member else opened
        if not is_a_message:
            preview = renditions.kind_of(found.mime, extension_of(member)) if found.size else None
            return evolve(shown, preview=preview, pages=made.page_count(repository, who, opened, found.mime) or 1)
        kind = text.kind_of_file(found.mime, opened.path)
        with made.from_a_file(
            repository, who, opened, "message", inside.show, kind if kind in text.MESSAGES else "mail"
        ) as message:
            headers, body = json.load(message)
    except ContentError as error:
        return evolve(shown, obstacles=list(error.problems))
    log_entries.record_preview(repository, who.name, either_id, "delivered", f"Preview, SHA-256 {file.sha256}")
    return evolve(shown, headers=headers, body=body)
