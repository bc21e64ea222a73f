"""Names in one folder that differ only in Unicode form. A METS, a restriction and a deletion take them for one."""

from collections.abc import Iterator

from gumleaf.base.spill import DiskDict
from gumleaf.model import names
from gumleaf.sip.files import Files, FileTable, Tree


def spell_apart(table: FileTable) -> None:
    """Each twin that is not in the composed form is spelt by its bytes. A folder is, if two files in it would clash."""
    while clashing := DiskDict((path, None) for path in _to_respell(table)):
        for path in clashing:
            folder, slash, name = path.rpartition("/")
            table.respell(path, folder + slash + names.spelt_out(name))


def _to_respell(table: FileTable) -> Iterator[str]:
    tree, first_with_form = Tree(Files(table)), DiskDict[str]()
    for path in table.irregular_paths():
        if (form := names.nfc(path)) == path:
            continue
        if form in tree.files or tree.special_file(form):
            yield from _where_they_part(path, form)
        elif not first_with_form.add(form, path):
            yield from _where_they_part(path, first_with_form[form])


def _where_they_part(one: str, other: str) -> Iterator[str]:
    paths = one.split("/"), other.split("/")
    depth = next(at for at, pair in enumerate(zip(*paths, strict=True)) if pair[0] != pair[1])
    return ("/".join(parts[: depth + 1]) for parts in paths if names.nfc(parts[depth]) != parts[depth])
