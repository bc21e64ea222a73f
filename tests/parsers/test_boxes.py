import struct

import pytest

from gumleaf.parsers import boxes
from gumleaf.parsers.validity import mapped


@pytest.mark.parametrize("length", [0, boxes.ELSEWHERE])
def test_the_chunks_after_the_sound_of_an_rf64_file_are_found(tmp_path, length):
    sound = b"\1\2" * 100
    rest = b"data" + struct.pack("<I", length) + sound + b"iXML" + struct.pack("<I", 4) + b"note"
    lengths = struct.pack("<IQQQI", 28, 40 + len(rest), len(sound), 100, 0)
    (path := tmp_path / "a.wav").write_bytes(b"RF64\xff\xff\xff\xffWAVEds64" + lengths + rest)
    assert [name for name, _, _ in boxes.chunks(mapped(str(path)))] == [b"ds64", b"data", b"iXML"]
