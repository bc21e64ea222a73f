"""What the frozen archive of storage format 1 was given."""

from tests.support.packages import FILES

LETTERS_2 = FILES | {"Müller/100% sure.txt": b"The supply boat came.\n", "empty folder": None}
PHOTOS = {"harbour.txt": b"A view of the harbour.\n", "odd name ": b"Its name ends in a space.\n"}
MAPS = {"sound.txt": b"Soundings of the inner sound.\n"}
PAGE = {"index.html": b"<!DOCTYPE html><html><head></head><body>Tides</body></html>\n"}
LATE = {"late.txt": b"Sent while the service was down.\n"}

CONTENTS = {
    ("letters", 1): FILES,
    ("letters", 2): LETTERS_2,
    ("photos", 1): PHOTOS,
    ("maps", 1): MAPS,
    ("bag-1", 1): FILES,
}
