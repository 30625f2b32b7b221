"""Passes that make the output smaller and faster. They leave SPIR-V input as its compiler wrote it."""
