"""Small systems with constraints, contacts and free bodies, which many tests share so that each compiles once."""

from pendula.experiment.document import parse

G = 9.81

ROD = """
[system]
coordinates = ["x", "z"]
constraints = { rod = "sqrt((x - u*t)^2 + z^2) - l" }
bodies = [{ mass = "m", position = ["x", 0, "z"] }]
[values]
m = 2
l = 1
u = 0
g = 9.81
x = 0.6
z = -0.8
"""

BALL = """
[system]
coordinates = ["x", "z"]
contacts = { floor = { gap = "z - r", restitution = "e" } }
bodies = [{ position = ["x", 0, "z"], shape = "sphere", size = ["r"] }]
[values]
r = 0.1
e = 0.8
g = 9.81
z = 1.1
"""

# With side = 1 a bead on a dome, and with -1 a bob on a string.
ROUND = """
[system]
coordinates = ["x", "z"]
contacts = { round = { gap = "side*(sqrt(x^2 + z^2) - 1)" } }
bodies = [{ position = ["x", 0, "z"] }]
[values]
side = 1
g = 9.81
z = 1
"""

BRICK = """
[system]
bodies = [{ name = "b", rotation = "free", mass = 12, shape = "box", size = [3, 2, 1] }]
"""

DOUBLE = """
[system]
coordinates = ["x1", "z1", "x2", "z2"]
constraints = { upper = "x1^2 + z1^2 - 1", lower = "(x2 - x1)^2 + (z2 - z1)^2 - 1" }
bodies = [{ position = ["x1", 0, "z1"] }, { position = ["x2", 0, "z2"] }]
[values]
g = 9.81
x1 = "sin(2)"
z1 = "-cos(2)"
x2 = "2*sin(2)"
z2 = "-2*cos(2)"
"""

WHEEL = """
[system]
coordinates = ["x", "phi"]
angles = ["phi"]
constraints = { rolling = "x_dot - r*phi_dot" }
potential = "2*x^2"
bodies = [{ position = ["x", 0, "r"], rotation = [["y", "phi"], ["x", "pi/2"]], shape = "cylinder", size = ["r", 0.1] }]
[values]
r = 0.5
"""


def experiment(text, values=None, **tables):
    return parse(text).changed(values, **tables)
