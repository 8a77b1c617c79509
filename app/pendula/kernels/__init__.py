"""From straight-line programs to numba and WGSL, with the integrators and the compile cache."""
