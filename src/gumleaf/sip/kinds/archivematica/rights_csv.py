"""A transfer's `rights.csv`. Whatever might cost a restriction is a question for a person."""

from collections.abc import Iterator

from attrs import evolve

from gumleaf.base.problems import Code, ContentError
from gumleaf.metadata import rights
from gumleaf.metadata.rights import DateReader, Grant, Statement, Term
from gumleaf.metadata.writing import Section
from gumleaf.sheets import Row
from gumleaf.sip.kinds.archivematica.transfer import Transfer

_NAME = "rights.csv"
_KEYS = ("file", "filename")
_SINGLE = (
    "basis", "status", "determination_date", "jurisdiction", "start_date", "end_date", "terms", "citation", "grant_act",
    "grant_restriction", "grant_start_date", "grant_end_date", "doc_id_type", "doc_id_value", "doc_id_role",
)  # fmt: skip
_COLUMNS = {*_KEYS, *_SINGLE, "note", "grant_note"}


def sections(transfer: Transfer) -> Iterator[Section]:
    review = transfer.findings.review
    try:
        rows = transfer.rows(_NAME, _KEYS, _SINGLE)
    except ContentError as error:
        review.extend(evolve(p, message=f"{p.message} If accepted, none of its rights apply.") for p in error.problems)
        return
    unknown = {name: row for row in reversed(rows) for name in row.values if row.one(name) and name not in _COLUMNS}
    for name, row in sorted(unknown.items()):
        message = f"{row.where(name)}: “{name}” is no column of {_NAME}. Rename it. If accepted, its values are notes."
        review.append(transfer.problem(Code.SHEET_INVALID, _NAME, message))
    for row in rows:
        review.extend(row.problems)
        written = row.one("file") or row.one("filename")
        if (path := transfer.locate(written)) is not None:
            yield rights.section(_RowReader(transfer, row).statement(), path)
            continue
        message = f"Row {row.number} names “{written}”, which is not in the package, so its rights apply to nothing."
        if row.one("grant_restriction").lower() in ("", "allow"):
            transfer.findings.warnings.append(transfer.problem(Code.FILE_MISSING, _NAME, message))
        else:
            review.append(transfer.problem(Code.SHEET_INVALID, _NAME, f"{message} It restricts use: check the path."))


class _RowReader:
    def __init__(self, transfer: Transfer, row: Row) -> None:
        self._transfer, self._row = transfer, row
        self._date_of = DateReader(self._ask_about_date)

    def statement(self) -> Statement:
        row = self._row
        if not row.one("basis"):
            self._ask("basis", "The basis is missing. Give copyright, statute, license, donor, policy or other.")
        document = row.one("doc_id_type"), row.one("doc_id_value"), row.one("doc_id_role")
        unknown = (f"{name}: {value}" for name in row.values if name not in _COLUMNS for value in row.values[name])
        determined, applies, grants = self._date("determination_date"), self._term(""), self._grants()
        return Statement(
            basis=row.one("basis"),
            status=row.one("status"),
            jurisdiction=row.one("jurisdiction"),
            determined=determined,
            citation=row.one("citation"),
            terms=row.one("terms"),
            applies=applies,
            notes=(*row.values.get("note", ()), *unknown, *self._date_of.notes),
            documents=(document,) if any(document) else (),
            grants=grants,
        )

    def _grants(self) -> tuple[Grant, ...]:
        row, term = self._row, self._term("grant_")
        act, notes = row.one("grant_act"), tuple(row.values.get("grant_note", ()))
        restrictions = tuple(map(rights.restriction_named, row.values.get("grant_restriction", ())))
        if not (act or restrictions or notes or term != Term()):
            return ()
        if not act:
            self._ask("grant_act", "The act is missing. Name what is allowed or restricted, such as disseminate.")
        for restriction in restrictions:
            if restriction not in rights.RESTRICTIONS:
                self._ask("grant_restriction", f"“{restriction[:50]}” must be Allow, Disallow or Conditional.")
        if set(restrictions) <= {"Allow"}:
            return (Grant(act, restrictions, term_of_grant=term, notes=notes),)
        return (Grant(act, restrictions, term_of_restriction=term, notes=notes),)

    def _term(self, prefix: str) -> Term:
        start, end = self._date(f"{prefix}start_date"), self._date(f"{prefix}end_date")
        if start[:1].isdigit() and end[:1].isdigit() and end < start[: len(end)]:
            self._ask(f"{prefix}end_date", f"The term ends on {end}, before it starts on {start}. Correct it.")
        return Term(start, end)

    def _date(self, name: str) -> str:
        return self._date_of(name, self._row.one(name))

    def _ask_about_date(self, name: str, doubt: str) -> None:
        self._ask(name, f"{doubt} If accepted, it is recorded as unknown.", Code.VALUE_AMBIGUOUS)

    def _ask(self, name: str, said: str, code: Code = Code.SHEET_INVALID) -> None:
        where = f"{self._row.where(name)} ({name})" if name in self._row.columns else f"Row {self._row.number}"
        self._transfer.findings.review.append(self._transfer.problem(code, _NAME, f"{where}: {said}"))
