"""The table `contacts` of a [system], lowered to one `Contact` record for each point.

reader.py: `ContactReader`, which reads the keys of each contact. Start here.
coefficients.py: Friction and restitution, and the check of their values.
pairs.py: `between` and `among`. The geometry of each pair is in model/collisions/.
gaps.py: `gap` and `slip`, with surfaces.py for the true normal force and the slip's directions.
wrenches.py: Which body a gap in coordinates pushes, and how.
wheels.py: The check of a slip that was written for a ball or a wheel.
columns.py: lambda_NAME, friction_NAME and slip_NAME.
"""
