"""Documents for the tests of text and previews."""

import io

import pikepdf
from pikepdf import Dictionary, Name

from gumleaf.parsers import text
from tests.support import samples


def read(tmp_path, kind, data):
    (path := tmp_path / "file").write_bytes(data)
    return text.extract(kind, (str(path), None, len(data)))


def saved(pdf):
    pdf.save(output := io.BytesIO())
    return output.getvalue()


def form(has_appearance):
    """Its fields lie in the lower half of the page, and all else in the upper."""
    pdf = pikepdf.open(io.BytesIO(samples.pdf("Deed")))
    fonts, widget = pdf.pages[0].Resources, {"Subtype": Name.Widget, "F": 4, "DA": "/F 20 Tf 0 g"}
    typed = Dictionary(FT=Name.Tx, T="donor", V="Ottoline Quarrender", Rect=[50, 300, 350, 330], **widget)
    if has_appearance:
        shown = b"BT /F 20 Tf 2 8 Td (Ottoline Quarrender) Tj ET"
        typed.AP = Dictionary(N=pdf.make_stream(shown, Subtype=Name.Form, BBox=[0, 0, 300, 30], Resources=fonts))
    options = [["se", "Sweden"], ["no", "Norway"]]
    chosen = Dictionary(FT=Name.Ch, Ff=1 << 17, T="land", V="no", Opt=options, Rect=[50, 100, 350, 130], **widget)
    fields = [pdf.make_indirect(one) for one in (typed, chosen)]
    pdf.Root.AcroForm = Dictionary(Fields=fields, DR=fonts, NeedAppearances=not has_appearance)
    pdf.pages[0].Annots = [*fields, Dictionary(Subtype=Name.Text, Contents="Ask the heirs", Rect=[9, 700, 29, 720])]
    return saved(pdf)
