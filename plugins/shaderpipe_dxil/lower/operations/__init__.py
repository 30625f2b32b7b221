"""The operations that do not belong to one stage, a family to a module."""
