"""What is read of plain text, markup and PDF, and what is said about the rest."""

import io

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from gumleaf.parsers import text
from gumleaf.parsers.validity import Refusal
from tests.support import samples
from tests.support.documents import form, read, saved

LETTER = "Grüße aus München. Der Wärter schreibt über das Öl."


def test_utf_8_that_is_cut_inside_its_last_character_keeps_the_rest(tmp_path):
    found = read(tmp_path, "plain", f"{LETTER} Tschü".encode()[:-1])
    assert found == (f"{LETTER} Tsch\ufffd", "some of its bytes are not characters")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "cp1252", "cp850", "mac-roman"])
def test_a_letter_is_read_however_it_was_saved_and_however_late_its_accents_come(tmp_path, encoding):
    assert read(tmp_path, "plain", LETTER.encode(encoding)) == (LETTER, "")
    if encoding in ("utf-8", "cp1252"):
        assert read(tmp_path, "plain", ("word " * 50_000 + LETTER).encode(encoding))[0].endswith(LETTER)


def test_text_past_the_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_CHARACTERS", 9)
    assert read(tmp_path, "plain", b"gull tern") == ("gull tern", "")
    assert read(tmp_path, "plain", b"gull tern skua") == ("gull tern", "only its first 9 characters are indexed")


def test_broken_markup_costs_only_its_place(tmp_path):
    words, unread = read(tmp_path, "xml", b"<a><b>gull</b>\n<b>tern & skua</b><b>petrel</b></a>")
    assert (words, unread) == ("gull tern skua petrel", "its markup is broken in line 2")
    assert read(tmp_path, "html", b"<html><body>gull</body></html><p>tern") == ("gull tern", "")


@pytest.mark.parametrize("has_appearance", [True, False])
def test_what_was_typed_chosen_or_noted_in_a_pdf_is_read(tmp_path, has_appearance):
    assert read(tmp_path, "pdf", form(has_appearance)) == ("Deed Ottoline Quarrender Norway Ask the heirs", "")


@pytest.mark.parametrize(
    ("ligature", "letters"),
    [("06440627", "لا"), ("FEFB", "لا"), ("0646064A", "ني"), ("FC50", "ني"), ("064A0646", "ين"), ("FC94", "ين")],
)
def test_the_letters_of_an_arabic_ligature_keep_their_order(tmp_path, ligature, letters):
    glyphs = {"61": "062F", "62": ligature, "63": "0628", "64": "0644", "65": "0627"}
    pairs = " ".join(f"<{code}> <{meant}>" for code, meant in glyphs.items())
    pdf = pikepdf.open(io.BytesIO(samples.pdf("abcde")))
    table = f"begincmap 1 begincodespacerange <00> <FF> endcodespacerange 5 beginbfchar {pairs} endbfchar endcmap"
    pdf.pages[0].Resources.Font.F.ToUnicode = pdf.make_stream(table.encode())
    assert read(tmp_path, "pdf", saved(pdf)) == ("الب" + letters + "د", "")


@pytest.mark.parametrize("entry", ["<61> <62> <FC4F>", "<61> <62> [<0628> <FC50>]"])
def test_a_font_may_name_a_ligature_within_a_range(tmp_path, entry):
    pdf = pikepdf.open(io.BytesIO(samples.pdf("b")))
    table = f"begincmap 1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange {entry} endbfrange endcmap"
    pdf.pages[0].Resources.Font.F.ToUnicode = pdf.make_stream(table.encode())
    assert read(tmp_path, "pdf", saved(pdf)) == ("ني", "")


def test_a_pdf_gives_its_attachments_and_names_the_pages_that_it_cannot_give(tmp_path):
    pdf = pikepdf.open(io.BytesIO(samples.pdf("gull", "", "lost", "tern", "")))
    scan = pdf.make_stream(b"\0", Subtype=Name.Image, Width=1, Height=1, BitsPerComponent=8, ColorSpace=Name.DeviceGray)
    pdf.pages[1].Resources.XObject, pdf.pages[1].Contents = Dictionary(I=scan), pdf.make_stream(b"/I Do")
    pdf.pages[2].Resources.Font.F = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=Name.Own,
        Encoding=Name("/Identity-H"),
        DescendantFonts=[Dictionary(Type=Name.Font, Subtype=Name.CIDFontType2, BaseFont=Name.Own)],
    )
    pdf.attachments["note.odt"] = samples.odt("skua")
    words, unread = read(tmp_path, "pdf", saved(pdf))
    assert words.startswith("gull") and words.endswith("tern \f \f note.odt skua")
    assert unread == "page 2: it is a picture without text; page 3: its font does not say which letters it shows"


@pytest.mark.parametrize("words", ["Grüße aus München, die Lieferung ist unterwegs.", "Письмо смотрителя маяка"])
def test_utf_8_with_a_stray_byte_keeps_its_ascii_and_is_not_passed_as_read(tmp_path, words):
    found, unread = read(tmp_path, "plain", b"keeper it\x92s " + f"{words} ".encode() * 5)
    assert "keeper" in found and unread


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Chère mère, je vous écris de Genève. Nous espérons être à Paris pour Noël."),
        ("cp1252", "Kære Søren, vi så båden på søen i går."),
        ("cp1252", "La città è più grande di così."),
        ("cp1252", "Mañana el niño irá a “Málaga”."),
        ("cp1252", "The fare is £5."),
        ("cp1250", "Přijedeme ve čtvrtek večer a zůstaneme tři dny."),
        ("cp1250", "Dziękuję za list. Zostaniemy w Łodzi przez pięć dni."),
        ("cp1254", "Mektubunuz için teşekkür ederim. Çarşamba günü İstanbul'a geleceğiz."),
        ("cp1251", "Привет из Москвы, это письмо"),
        ("shift_jis", "東京都の図書館で本を読みました。とても面白かったです。"),
        ("utf-8", "Genève"),
        ("utf-16", "Genève"),
    ],
)
def test_text_that_names_no_encoding_keeps_its_letters(tmp_path, encoding, words):
    assert read(tmp_path, "plain", words.encode(encoding)).text == words


def test_words_are_whole_across_markup_hyphens_and_the_encoding_of_a_mail(tmp_path):
    tei = b'<TEI xmlns="http://www.tei-c.org/ns/1.0"><p><hi>H</hi>arbour</p><p>dues</p></TEI>'
    part = '<String CONTENT="{}" SUBS_TYPE="HypPart{}" SUBS_CONTENT="lighthouse"/>'.format
    alto = f"<alto>{part('light', 1)}{part('house', 2)}</alto>".encode()
    mail = b"From: ada@example.org\nMIME-Version: 1.0\nContent-Transfer-Encoding: base64\n\nUGV0cmVs\n"
    assert [read(tmp_path, "xml", one).text for one in (tei, alto)] == ["Harbour dues", "lighthouse"]
    assert read(tmp_path, "plain", mail).text == "ada@example.org Petrel"
    assert text.kind_of("", ".srt") == "plain"


def test_text_that_cannot_be_had_is_refused_in_plain_words(tmp_path, shared):
    for kind, data, reason in [
        ("pdf", samples.pdf("Secret", encryption=pikepdf.Encryption(user="word")), "needs a password"),
        ("office", (shared / "corpus/intact/example_password.docx").read_bytes(), "needs a password"),
        ("office", b"\1\2\3", "no reader for its format"),
    ]:
        with pytest.raises(Refusal, match=reason):
            read(tmp_path, kind, data)
