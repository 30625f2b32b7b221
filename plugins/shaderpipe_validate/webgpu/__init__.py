"""WGSL as WebGPU sees it: its entry point, the stages that go with it, and Tint."""
