"""SPIR-V binaries, in and out. Each module's `__all__` is public."""
