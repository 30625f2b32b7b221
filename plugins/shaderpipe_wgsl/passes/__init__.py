"""The passes that only WGSL needs."""
