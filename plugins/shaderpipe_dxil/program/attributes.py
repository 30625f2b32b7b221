"""The string attributes of functions, such as "fp32-denorm-mode", which the model of a module leaves out."""

from __future__ import annotations

from typing import Final

from shaderpipe.job import Source
from shaderpipe_dxil.llvm import bitstream
from shaderpipe_dxil.llvm.bitstream import BLOCK, END, Bitstream
from shaderpipe_dxil.program import container
from shaderpipe_dxil.program.refusals import malformed

_MODULE_BLOCK: Final = 8
_LISTS_BLOCK: Final = 9
_GROUPS_BLOCK: Final = 10
_FUNCTION: Final = 8
_OF_FUNCTION: Final = 0xFFFFFFFF


def function_attributes(source: Source, position: int) -> dict[str, str]:
    """Of the function at this place among those with a body. The source has been read once, without error."""
    data = source.data
    if data.startswith(container.MAGIC):
        data = container.Container(data).program()
    elif not data.startswith(bitstream.MAGIC):
        return _from_text(source.text(), position)
    try:
        return _from_bitcode(Bitstream(data), position)
    except (IndexError, KeyError, ValueError):
        raise malformed("a function's attributes are damaged") from None


def _from_text(text: str, position: int) -> dict[str, str]:
    lines = [line.strip() for line in text.split("\n")]
    heads = [line for line in lines if line.startswith(("define ", "define\t"))]
    found = heads[position].rpartition(")")[2] if position < len(heads) else ""
    for group in [word for word in found.split() if word.startswith("#")]:
        found += "".join([line for line in lines if line.startswith(f"attributes {group} ")])
    # Quoted strings are at the odd places, with what parts them at the even ones.
    pieces = [*found.split('"'), "", ""]
    keys = [at for at in range(1, len(pieces) - 2, 2) if pieces[at - 1] != "="]
    return {pieces[at]: pieces[at + 2] if pieces[at + 1] == "=" else "" for at in keys}


def _from_bitcode(stream: Bitstream, position: int) -> dict[str, str]:
    while stream.next() == BLOCK and stream.block != _MODULE_BLOCK:
        stream.skip()
    stream.enter()
    groups: dict[int, dict[str, str]] = {}
    lists: list[list[int]] = [[]]
    while (code := stream.next()) != END:
        if code == _FUNCTION and not stream.operands[2]:
            if position == 0:
                return {key: value for group in lists[stream.operands[4]] for key, value in groups[group].items()}
            position -= 1
        elif code == BLOCK and stream.block in (_LISTS_BLOCK, _GROUPS_BLOCK):
            holds_lists = stream.block == _LISTS_BLOCK
            stream.enter()
            while stream.record() != END:
                record = list(stream.operands)
                if holds_lists:
                    lists.append(record)
                else:
                    groups[record[0]] = _group(record) if record[1] == _OF_FUNCTION else {}
        elif code == BLOCK:
            stream.skip()
    return {}


def _group(record: list[int]) -> dict[str, str]:
    """Each attribute starts with its kind: 0 a flag, 1 a number, 3 a string, 4 a string with a value."""
    found: dict[str, str] = {}
    at = 2
    while at < len(record):
        kind = record[at]
        at += 1
        if kind < 3:
            at += kind + 1
            continue
        texts = ["", ""]
        for index in range(kind - 2):
            end = record.index(0, at)
            texts[index], at = bytes(record[at:end]).decode("latin-1"), end + 1
        found[texts[0]] = texts[1]
    return found
