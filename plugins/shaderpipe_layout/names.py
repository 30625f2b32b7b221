"""What a member's name says: which member it pairs with, and whether it is padding."""

import re
from collections.abc import Callable

_PADDING = re.compile(
    r"_+|_*(m_)?(pad|padding|reserved|unused|dummy|spare|filler)[_\d]*|_+(pad|padding)(_\w+|[a-z])", re.IGNORECASE
)
_PADDING_LIKE = re.compile(r"^_|pad|align|reserved|unused|dummy|spare|fill|gap", re.IGNORECASE)

# An array whose last element is not padded is declared on the host as NAME and NAME_last.
LAST_ELEMENT = "_last"


def pairing_key(name: str) -> str:
    """The same for `viewProj`, `view_proj`, `m_viewProj` and `ViewProj`."""
    return re.sub(r"^[mg]_(?=.)|[\W_]", "", name).casefold()


# What two names may share, from the most to the least. A generated host adds underscores to a reserved word.
SPELLINGS: tuple[Callable[[str], str], ...] = (str, lambda name: name.strip("_"), pairing_key)


def is_padding(name: str) -> bool:
    """The name can mean nothing else."""
    return _PADDING.fullmatch(name) is not None


def may_be_padding(name: str) -> bool:
    """The name means padding if the member lies where the shader has no data."""
    return _PADDING_LIKE.search(name) is not None
