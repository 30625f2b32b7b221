"""How each target's output is judged and run. See `route.Route`."""

ROUTES = {
    "spirv": "shaderpipe_validate.routes.spirv:SpirvRoute",
    "wgsl": "shaderpipe_validate.routes.wgsl:WgslRoute",
    "glsl": "shaderpipe_validate.routes.glsl:GlslRoute",
    "hlsl": "shaderpipe_validate.routes.hlsl:HlslRoute",
    "msl": "shaderpipe_validate.routes.msl:MslRoute",
}
