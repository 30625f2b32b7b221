"""How to get the libraries of an optional feature. shaderpipe is on no index, so a hint names the libraries."""

import re
import sys

__all__ = ["install_hint"]

_REQUIREMENT = re.compile(r"""(.+?)\s*;.*\bextra == ["']([\w-]+)["']""")


def install_hint(extra: str) -> str:
    """A sentence with the command that installs an extra, such as "validate", for this Python."""
    import importlib.metadata

    declared = [line for found in importlib.metadata.distributions(name="shaderpipe") for line in found.requires or ()]
    libraries = sorted(set(_libraries(extra, declared)))
    if not libraries:  # run from a source tree
        return f'In a checkout of shaderpipe, run: pip install ".[{extra}]"'
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"Run: {python} -m pip install " + " ".join(f'"{library}"' for library in libraries)


def _libraries(extra: str, declared: list[str]) -> list[str]:
    found = []
    for match in map(_REQUIREMENT.match, declared):
        if match and match[2] == extra:
            if match[1].startswith("shaderpipe["):
                for inner in re.findall(r"[\w-]+", match[1])[1:]:
                    found += _libraries(inner, declared)
            else:
                found.append(match[1])
    return found
