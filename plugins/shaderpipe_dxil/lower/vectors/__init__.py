"""Shader model 6.9's vectors, taken apart before the lowering sees them."""
