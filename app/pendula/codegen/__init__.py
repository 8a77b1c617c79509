"""From the expression graph to machine code and shaders.

Start with program.py. A `Program` is a set of straight-line routines, and both targets are
generated from it.

    program.py       Flattens formulas into lines of arithmetic
    cpu.py           Compiles a program by LLVM, and gives its routines' addresses
    instructions.py  Writes those lines as LLVM instructions, on numbers or on vectors
    emitter.py       Writes one operation for it, and array_instructions.py one on arrays
    assembly.py      LLVM's modules, functions and instructions, as plain text
    machine_code.py  Turns instructions into bytes that can be kept, and loads those
    jit.py           Compiles drivers: the hand-written numba loops that call routines
    numba_private.py Compiles the functions that drivers call, only to be linked into those
    intrinsics.py    Lets drivers call routines and work with pointers
    cache.py         Names compiled code by the source that it reaches, and keeps numba's
    wgsl.py          Writes a program as WGSL
    gpu.py           Opens the wgpu device, and lends its buffers
    trig.py          Sines and cosines as polynomials, for both targets
    elementary.py    The other functions as arithmetic, for WGSL
    tape_loop.py     The one loop that follows every tape of algebra/tape.py
    floats.py        Evaluates a few formulas in plain Python

To add a function to the graph's operations: on the CPU, a name that the C library has needs
nothing. For WGSL, give `_Functions` in elementary.py a method of that name.
"""
