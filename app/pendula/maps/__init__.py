"""Phase maps: each pixel is a run from its own start, and holds one number about that run.

Start with compute.py, which takes a `MapPlan` from plan.py and gives the whole map.

What is computed:

    plan.py            A map's settings, checked and resolved. It draws on the next six
    grid.py            The axes, and the start at each pixel
    followers.py       The values that follow the axes
    timing.py          The step, and how many are taken
    accuracy.py        The precision and the tolerance, which a trial finds
    backend_choice.py  numba or wgpu
    measures.py        What a pixel holds
    angle_pairs.py     Two angles in one pixel

The program that each pixel runs, written once on the graph:

    kernel.py          Its start and its result
    fixed.py           A fixed step
    crossing.py        The moment of an event within a fixed step
    adaptive.py        An attempt at an adaptive step
    barrier.py         A shortcut: starts that have too little energy to flip
    mirror.py          A shortcut: pixels that are mirror images of others

Or, if loops solve the contacts, each pixel is an ordinary run:

    run_kernel.py      The measure's formulas, for the stepper
    runs.py            The back end, which only numba has

Running it:

    backend.py         What both back ends provide, and the jobs that pace them
    cpu.py             The numba back end, whose loops are in cpu_driver.py
    gpu.py             The wgpu back end, whose passes are in shaders/map.wgsl
    tiles.py           Cuts a map into tiles, and keeps finished ones on disk
    sweep.py           Gets every tile done, in threads or by cluster.py
    verify.py          Which pixels can be trusted
    live.py            The window's map, which follows its settings
    pixel.py           The motion behind one pixel

To add a measure, write one function in measures.py. That module's docstring has an example.
"""
