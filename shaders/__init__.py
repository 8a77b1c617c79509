"""The hand-written WGSL and GLSL."""
