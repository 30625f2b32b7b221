"""Shader models 4.0 to 5.1, turned into the same program model as DXIL. `conversion.convert` is the way in."""
