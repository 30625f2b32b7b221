"""Calling DXC's library."""

# mypyc: interpreted

import os
from collections.abc import Sequence
from typing import NamedTuple

from shaderpipe.config import Config
from shaderpipe.libraries import Library
from shaderpipe_dxil.hlsl_plugin import DXC_LIBRARY

LIBRARY = Library("DXC", "dxc", os.path.join(os.path.dirname(__file__), "dxc_child.py"), DXC_LIBRARY.install)
# Success, and what bad source and bad arguments give. After anything else DXC's memory is not to be trusted.
_ORDINARY = (0, 0x80004005, 0x80070057)


class Answer(NamedTuple):
    # An HRESULT, unsigned.
    status: int
    output: bytes
    messages: bytes
    included: list[str]


def call_library(config: Config, source: bytes, arguments: Sequence[str]) -> Answer:
    return Answer(*LIBRARY.call(config, (os.getcwd(), source, list(arguments)), lambda answer: answer[0] in _ORDINARY))
