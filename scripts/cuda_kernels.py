"""Reads the names and parameter sizes of the CUDA kernels in a shared library. Needs no GPU."""

import ctypes
import struct
from collections.abc import Iterator

ARCHITECTURE = 90
FATBIN_MAGIC = 0xBA55ED50
ENTRY_CUBIN = 2
FLAG_LZ4 = 0x2000
FLAG_ZSTD = 0x8000
INFO_PREFIX = ".nv.info."
FORMAT_SIZED = 4
ATTRIBUTE_PARAMETER = 0x17
ATTRIBUTE_LARGE_PARAMETER = 0x45  # Where a kernel's parameters take more than 4 KiB.

libc = ctypes.CDLL(None)
liblz4 = ctypes.CDLL("liblz4.so.1")
libzstd = ctypes.CDLL("libzstd.so.1")
cxa_demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
cxa_demangle.restype = ctypes.c_void_p


def demangle(symbol: str) -> str:
    """As ktune does, which keeps the symbol where the demangler refuses it."""
    pointer = ctypes.c_void_p(cxa_demangle(symbol.encode(), None, None, None))
    name = ctypes.string_at(pointer).decode() if pointer else symbol
    libc.free(pointer)
    return name


def sections(elf: memoryview) -> Iterator[tuple[str, memoryview]]:
    table, entry_size, count, names_index = struct.unpack_from("<40xQ10xHHH", elf)
    headers = [struct.unpack_from("<I20xQQ", elf, table + i * entry_size) for i in range(count)]
    _, start, size = headers[names_index]
    names = bytes(elf[start : start + size])
    for name, start, size in headers:
        yield names[name : names.index(0, name)].decode(), elf[start : start + size]


def expand(stored: bytes, flags: int, size: int) -> memoryview:
    room = ctypes.create_string_buffer(size)
    if flags & FLAG_ZSTD:
        sizes = ctypes.c_size_t(size), ctypes.c_size_t(len(stored))
        written = libzstd.ZSTD_decompress(room, sizes[0], stored, sizes[1])
    else:
        written = liblz4.LZ4_decompress_safe(stored, room, len(stored), size)
    if written != size:
        raise ValueError("a compressed cubin is damaged")
    return memoryview(room).cast("B")


def fatbin_bodies(section: memoryview) -> Iterator[memoryview]:
    place = 0
    while place + 16 <= len(section):
        magic, header_size, size = struct.unpack_from("<I2xHQ", section, place)
        if magic == FATBIN_MAGIC:
            yield section[place + header_size : place + header_size + size]
            place += header_size + size
        else:
            place += 8  # Padding between two fatbins.


def cubins(library: memoryview) -> Iterator[memoryview]:
    """Those for ARCHITECTURE. preload/fatbin/fatbin.c names the fields of an entry's header."""
    for body in fatbin_bodies(dict(sections(library))[".nv_fatbin"]):
        while body:
            kind, start, size, stored_size, architecture, flags, expanded_size = struct.unpack_from(
                "<H2xIQI8xI8xQ8xQ", body
            )
            entry, body = body[start : start + size], body[start + size :]
            if kind != ENTRY_CUBIN or architecture != ARCHITECTURE:
                continue
            if flags & (FLAG_LZ4 | FLAG_ZSTD):
                entry = expand(bytes(entry[:stored_size]), flags, expanded_size)
            yield entry


def parameter_sizes(attributes: memoryview) -> tuple[int, ...]:
    sizes = {}
    while attributes:
        form, attribute, length = struct.unpack_from("<BBH", attributes)
        if attribute in (ATTRIBUTE_PARAMETER, ATTRIBUTE_LARGE_PARAMETER):
            ordinal, word = struct.unpack_from("<8xH2xI", attributes)
            sizes[ordinal] = word >> 18 if attribute == ATTRIBUTE_PARAMETER else word & 0xFFFF
        attributes = attributes[4 + (length if form == FORMAT_SIZED else 0) :]
    return tuple(sizes[ordinal] for ordinal in range(len(sizes)))


def kernels(cubin: memoryview) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The symbol and the parameter sizes of each."""
    for name, contents in sections(cubin):
        if name.startswith(INFO_PREFIX):
            yield name.removeprefix(INFO_PREFIX), parameter_sizes(contents)
