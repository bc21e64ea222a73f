"""A transfer's folder `metadata/`, and the files and folders that its sheets name."""

import unicodedata
from pathlib import Path

from attrs import frozen

from gumleaf import sheets
from gumleaf.base.problems import Code, Problem
from gumleaf.model import names
from gumleaf.model.claims import Findings
from gumleaf.sheets import Row
from gumleaf.sip.files import Files, Tree

SHEETS = ("metadata.csv", "metadata.json", "source-metadata.csv", "rights.csv")


@frozen
class Transfer:
    content: Tree
    root: str
    """Where `objects/` lies in the content: empty, or a wrapping folder with its slash."""
    metadata: Files
    folder: str
    """Where that lies in the package."""
    findings: Findings
    encoding: str

    def rows(self, name: str, keys: tuple[str, ...], exact: tuple[str, ...] = ()) -> list[Row]:
        file = self.metadata.get(name)
        if not file or not file.size:
            return []
        return sheets.read(Path(file.on_its_own()), keys, exact, self.path_of(name), self.encoding)

    def path_of(self, name: str) -> str:
        """For messages."""
        return self.folder + name

    def problem(self, code: Code, name: str, message: str) -> Problem:
        return Problem(code, self.path_of(name), message)

    def locate(self, written: str) -> str | None:
        """The path in the content of a file or a folder. It is empty for the whole, and None for what is absent.

        Paths start with `objects/` even where the transfer has no such folder, and in a bag with `data/`.
        """
        for spelling in dict.fromkeys((written, written.replace("\\", "/"))):
            path = names.tidy(spelling)
            if written and path in ("", "objects", "data", "data/objects"):
                return ""
            in_payload = path.removeprefix("data/")
            forms = (path, in_payload, in_payload.removeprefix("objects/"), f"objects/{in_payload}")
            for form in dict.fromkeys(forms if path else ()):
                if found := self._existing(self.root + form):
                    return found
        return None

    def _existing(self, path: str) -> str | None:
        files = self.content.files.without_litter()
        if found := files.find(path, names.as_a_manifest_can_hold):
            return found[0]
        for form in dict.fromkeys((path, names.nfc(path), unicodedata.normalize("NFD", path))):
            if files.has_any_below(f"{form}/") or any(folder == form for folder, _ in self.content.folders(form)):
                return form
        return None


def find(content: Tree, package: Tree, findings: Findings, tag_encoding: str) -> Transfer | None:
    """A bag may have `metadata/` beside its payload, where its sheets are tag files."""
    wrapper = content.wrapper()
    places = [("", content), *([(f"{wrapper}/", content.below(wrapper))] if wrapper else []), ("", package)]
    for root, tree in places:
        metadata = tree.files.below("metadata")
        if any(name in metadata for name in SHEETS):
            folder = metadata.prefix.removeprefix(package.files.prefix)
            return Transfer(content, root, metadata, folder, findings, tag_encoding if tree is package else "UTF-8")
    return None
