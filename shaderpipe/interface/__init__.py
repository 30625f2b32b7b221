"""What a shader expects of its host. Each module's `__all__` is public."""
