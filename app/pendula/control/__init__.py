"""Controllers for any system with inputs: LQR, a formula or Python, with a limit and a delay.

A controller is made part of the system. Its commands are memory that a clock updates, so runs, maps
and tangents need no code of their own for control.

    loop.py: `Loop`, which adds a controller to a scene. Start here.
    values.py: The values that choose and tune a controller.
    actuator.py: Joins a control law to a plant, through the limit, the sampling and the delay.
    lqr.py: LQR for a system, from its equilibrium (trim.py) and its gain (regulator.py).
    python.py: A controller in the user's own Python, which process.py can run in another process.
    bridge.py: Passes that controller's answers to a run, and keeps them for rewinding.

To add a kind of controller, write a function that returns its `Law`, and call it from `Loop.law`.
Then add its name to `values.CONTROLLERS`, and its gains to `values.control_values`. For one scene
alone, override `law` in a subclass of `Loop`, as scenes/cart_pole does.
"""
