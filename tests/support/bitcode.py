"""Bitcode as an editable tree, and containers around it. A block is [kind, items]; a record is (code, operands)."""

import functools
import struct

from shaderpipe_dxil.llvm.bitstream import BLOCK, END, MAGIC, Bitstream


def decode(bitcode):
    def block():
        kind, items = stream.block, []
        stream.enter()
        while (code := stream.next()) != END:
            items.append(block() if code == BLOCK else (code, stream.rest()))
        return [kind, items]

    stream = Bitstream(bitcode)
    assert stream.next() == BLOCK
    return block()


def fixed(value, width):
    """Bits as text, first bit first."""
    return format(value, f"0{width}b")[::-1]


def variable(value, width):
    bits, more = "", 1 << (width - 1)
    while value >= more:
        bits += fixed(value & (more - 1) | more, width)
        value >>= width - 1
    return bits + fixed(value, width)


def _aligned(bits):
    return bits + "0" * (-len(bits) % 32)


@functools.lru_cache(maxsize=4096)
def _record(code, operands):
    return fixed(3, 3) + "".join(variable(number, 6) for number in (code, len(operands), *operands))


def encode(module):
    """Without abbreviations. An item that is a string is copied as bits; inside blocks, codes are 3 bits wide."""

    def block(before, width, kind, items):
        body = ""
        for item in items:
            if isinstance(item, list):
                body = block(body, 3, *item)
            elif isinstance(item, str):
                body += item
            else:
                body += _record(item[0], tuple(item[1]))
        body = _aligned(body + fixed(0, 3))
        return (
            _aligned(before + fixed(1, width) + variable(kind, 8) + variable(3, 4)) + fixed(len(body) // 32, 32) + body
        )

    bits = block("", 2, *module)
    return MAGIC + int(bits[::-1], 2).to_bytes(len(bits) // 8, "little")


def blocks(block):
    yield block
    for item in block[1]:
        if isinstance(item, list):
            yield from blocks(item)


def program_part(bitcode):
    return struct.pack("<II4sIII", 0x50060, 6 + len(bitcode) // 4, b"DXIL", 0x100, 16, len(bitcode)) + bitcode


def container(*parts):
    """Each part is (name, content)."""
    offset, table, body = 32 + 4 * len(parts), b"", b""
    for name, content in parts:
        table += struct.pack("<I", offset + len(body))
        body += name + struct.pack("<I", len(content)) + content
    return b"DXBC" + bytes(16) + struct.pack("<HHII", 1, 0, offset + len(body), len(parts)) + table + body
