"""Questions about the IR that passes share. Each module's `__all__` is public."""
