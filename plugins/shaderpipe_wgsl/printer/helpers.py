"""The functions that stand in for built-in ones that WGSL lacks. `NAME` is the function, and `T` the type it is for."""

from __future__ import annotations

from typing import Final

# `WORDS` is `T` with u32 for f32, and `ZERO` is `Shader.opaque_zero`.
# `INDEX` is the local invocation index, and a word in capitals that starts with SHARED_ a variable of the helper's own.
TEMPLATES: Final = {
    # As a constant expression, an infinity or a NaN is an error.
    "float_from_bits": """
fn NAME(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}""",
    # No compiler can know that ZERO is, so none can fuse or reorder operations across this.
    "rounded": """
fn NAME(value: T) -> T {
    return bitcast<T>(bitcast<WORDS>(value) ^ WORDS(ZERO));
}""",
    "high_product": """
fn NAME(a: T, b: T) -> T {
    let low = T(0xffffu);
    let half = T(16u);
    let middle = (a >> half) * (b & low) + (((a & low) * (b & low)) >> half);
    let other = (a & low) * (b >> half) + (middle & low);
    return (a >> half) * (b >> half) + (middle >> half) + (other >> half);
}""",
    "lanes_below": """
fn NAME(lane: u32) -> vec4u {
    let counts = vec4u(clamp(vec4i(i32(lane)) - vec4i(0, 32, 64, 96), vec4i(0), vec4i(32)));
    return select((vec4u(1u) << counts) - 1u, vec4u(0xffffffffu), counts == vec4u(32u));
}""",
    "lowest_lane": """
fn NAME(mask: vec4u) -> u32 {
    let lanes = firstTrailingBit(mask) | vec4u(0u, 32u, 64u, 96u);
    return min(min(lanes.x, lanes.y), min(lanes.z, lanes.w));
}""",
    "highest_lane": """
fn NAME(mask: vec4u) -> u32 {
    let lanes = vec4i(firstLeadingBit(mask) | vec4u(0u, 32u, 64u, 96u));
    return u32(max(max(lanes.x, lanes.y), max(lanes.z, lanes.w)));
}""",
    "workgroup_uniform": """
var<workgroup> SHARED_value: T;

fn NAME(value: T) -> T {
    if INDEX == 0u {
        SHARED_value = value;
    }
    return workgroupUniformLoad(&SHARED_value);
}""",
    "workgroup_any": """
var<workgroup> SHARED_votes: atomic<u32>;
var<workgroup> SHARED_verdict: u32;

fn NAME(vote: bool) -> bool {
    if vote {
        atomicStore(&SHARED_votes, 1u);
    }
    workgroupBarrier();
    if INDEX == 0u {
        SHARED_verdict = atomicExchange(&SHARED_votes, 0u);
    }
    return workgroupUniformLoad(&SHARED_verdict) != 0u;
}""",
}


def inverse_template(size: int) -> str:
    """The adjugate, over the determinant."""
    columns: list[str] = []
    for column in range(size):
        cofactors: list[str] = []
        for row in range(size):
            minor = [f"m[{c}][{r}]" for c in range(size) if c != row for r in range(size) if r != column]
            value = minor[0] if size == 2 else f"determinant(mat{size - 1}x{size - 1}({', '.join(minor)}))"
            cofactors.append(f"        {'-' * ((row + column) % 2)}{value},\n")
        columns += cofactors
    return f"\nfn NAME(m: T) -> T {{\n    return T(\n{''.join(columns)}    ) * (1.0 / determinant(m));\n}}"
