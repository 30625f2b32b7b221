"""The `gl` executor: GLSL text on an OpenGL or ES context that has no window."""
