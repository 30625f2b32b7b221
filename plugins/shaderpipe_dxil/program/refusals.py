"""The two ways in which the lowering turns a shader down."""

from shaderpipe.errors import InputError

LINK_FIRST = "Define it in this file, or link the libraries first with dxc -link."
INLINE_IT = "Take [noinline] off the function, so that DXC inlines it."


def malformed(what: str) -> InputError:
    return InputError(f"malformed DXIL: {what}", hint="Compile the shader again, with DXC's validation on.")


def unsupported(what: str, hint: str = "") -> InputError:
    return InputError(f"{what} is not supported", hint=hint or "Rewrite the shader without it.")
