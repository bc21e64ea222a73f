"""Zips, tars, mailboxes and messages, as bytes."""

import io
import tarfile
import zipfile
from email.message import EmailMessage


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(output := io.BytesIO(), "w", method) as archive:
        for name, data in files.items() if isinstance(files, dict) else files:
            archive.writestr(zipfile.ZipInfo(name, (1999, 5, 3, 10, 0, 0)), data, method)
    return output.getvalue()


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(output := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return output.getvalue()


def message(subject, body="", attached=None, html=None, **headers):
    mail = EmailMessage()
    for name, value in ({"From": "Ada <ada@example.org>", "Subject": subject} | headers).items():
        mail[name.replace("_", "-")] = value
    mail.set_content(body)
    if html:
        mail.add_alternative(html, subtype="html")
    for name, data in (attached or {}).items():
        mail.add_attachment(data, "application", "octet-stream", filename=name)
    return mail.as_bytes()


def mailbox(*messages):
    envelope = b"From ada@example.org Mon May  3 10:00:00 1999\n"
    return b"".join(envelope + one.replace(b"\nFrom ", b"\n>From ") + b"\n" for one in messages)
