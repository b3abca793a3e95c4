"""A look at a file's HDF5 global heaps, which hold its text and have no checksum.

The HDF5 library loops for ever on a heap that is partly zeros, so such a file must be refused unopened.
The layout is that of section III.E of the HDF5 file format specification.
"""

import mmap
import re
import struct
from pathlib import Path

SIGNATURE = b"GCOL\x01\0\0\0"
# The signature, and the size of the whole heap.
HEAP_HEADER = struct.Struct("<8xQ")
# The object's index, which is 0 for the free space, and its size.
OBJECT_HEADER = struct.Struct("<H6xQ")
ALIGNMENT = 8


def check_heaps(file: Path) -> None:
    """Raise ValueError if a heap has free space of size 0, which the library would never get past."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        starts = [match.start() for match in re.finditer(SIGNATURE, content)]
        for start in starts:
            if start + HEAP_HEADER.size > len(content):
                raise ValueError("it ends within a block of text")
            (heap_size,) = HEAP_HEADER.unpack_from(content, start)
            end = min(start + heap_size, len(content))
            position = start + HEAP_HEADER.size
            while position + OBJECT_HEADER.size <= end:
                index, size = OBJECT_HEADER.unpack_from(content, position)
                if index == size == 0:
                    raise ValueError("a block of its text is blank")
                position += size if index == 0 else OBJECT_HEADER.size + size + -size % ALIGNMENT
