"""From the expression graph to machine code and shaders."""
