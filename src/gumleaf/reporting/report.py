"""The report as one self-contained HTML page, and as CSV."""

import csv
import html
import io
from pathlib import Path

from attrs import frozen

from gumleaf.base.text import spreadsheet
from gumleaf.reporting.figures import Figures
from gumleaf.reporting.templates import template


@frozen(repr=False)
class Report:
    figures: Figures

    def __repr__(self) -> str:
        return f"Report({self.figures.headline!r})"

    def html(self) -> str:
        return template("report.html").render(figures=self.figures)

    def csv(self) -> str:
        """One table for all sections, so that it can be filtered and pivoted."""
        columns = ["title", "assets", "files", "bytes", "sips", "path"]
        writer = csv.DictWriter(output := io.StringIO(), ["section", "label", *columns])
        writer.writeheader()
        for section in self.figures.sections:
            names = ["label", *(heading.lower() for heading in section.headings[1:])]
            for row in section.rows:
                cells = (spreadsheet(cell) if isinstance(cell, str) else cell for cell in row)
                writer.writerow({"section": section.key, **dict(zip(names, cells, strict=True))})
        return output.getvalue()

    def save(self, path: str | Path) -> Path:
        """As CSV if the name ends in .csv, with the byte-order mark that Excel needs. Otherwise as HTML."""
        target = Path(path).expanduser()
        is_csv = target.suffix.lower() == ".csv"
        target.write_text(
            self.csv() if is_csv else self.html(), encoding="utf-8-sig" if is_csv else "utf-8", newline=""
        )
        return target

    def _repr_html_(self) -> str:
        frame = 'sandbox title="Archive report" style="width:100%;height:44em;border:0"'
        return f'<div><iframe {frame} srcdoc="{html.escape(self.html())}"></iframe></div>'
