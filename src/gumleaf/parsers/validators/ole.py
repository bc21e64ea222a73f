"""Old Office files, and others in Microsoft's compound format: every sector is there, and every stream can be read.

That does not prove that the streams are right.
"""

import os
from contextlib import suppress

from gumleaf.parsers.validity import Encrypted, Properties, Sample, cut_short, damaged_if

EXTENSIONS = ()
LIBRARIES = ("olefile", "msoffcrypto-tool")


def is_for(sample: Sample) -> bool:
    return sample.start.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")


def check(path: str, properties: Properties) -> None:
    import msoffcrypto
    import olefile

    size = os.path.getsize(path)
    with damaged_if(OSError, ValueError), olefile.OleFileIO(path, raise_defects=olefile.DEFECT_INCORRECT) as compound:
        if size % compound.sector_size and compound.fat[-1] != olefile.FREESECT:
            raise cut_short(-size % compound.sector_size)
        for name in compound.listdir():
            compound.openstream(name).close()
        properties["streams"] = len(compound.listdir())
        is_encrypted = compound.exists("EncryptedPackage")
    with open(path, "rb") as file, suppress(Exception):  # It fails on formats that it does not know, such as Word 5.
        is_encrypted = is_encrypted or msoffcrypto.OfficeFile(file).is_encrypted()
    if is_encrypted:
        raise Encrypted("It needs a password")
