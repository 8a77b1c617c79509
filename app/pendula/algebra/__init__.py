"""Expressions: the formula reader, the graph that formulas become, and its calculus.

    text --formula.py--> SymPy --translate.py--> graph --symbolic.py--> SymPy --latex.py--> LaTeX

Start with graph.py, since everything that Pendula derives or compiles is one of its nodes.

Reading:
    tokens.py, formula.py: The tokenizer and the parser.
    derivative_marks.py: Derivatives as books print them, such as x″ and dx/dt.
    functions.py: The functions that a formula may call.
    formula_text.py: A user's SymPy expressions as text that the parser reads.
    translate.py: SymPy to the graph.

On the graph:
    formula_lists.py: Arithmetic on vectors of formulas.
    arrays.py: Arrays, and calls of compiled routines.
    calculus.py: Derivatives and linear solves.
    hessian.py: A mass matrix, and its solve in a time that goes as a chain's length.
    unpivoted.py: Solving a linear system that has no symmetry.
    conditions.py: Conditions as signed numbers, and choices that do not hide a NaN.
    comparisons.py: The comparisons that a condition joins, and where each changes.
    magnitude.py: A formula's typical size.
    creases.py: Rounding the corners of abs, min, max and hypot.
    identities.py: Whether a formula's terms cancel.
    tidy.py: Simplification.
    tape.py: Evaluating formulas quickly at a few points.

Writing:
    symbolic.py, latex.py: The graph to SymPy, and that to LaTeX or plain text.

angles.py, noise.py and newton.py work on NumPy arrays.

To add a function for formulas, name it in functions.py, and write it in the graph's operations in
`translate._RULES`. Its derivative and its generated code then follow. A new operation of the graph
is more work: it needs entries in `graph.OPERATIONS`, `calculus._DERIVATIVES` and codegen/.
"""
