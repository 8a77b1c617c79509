"""Textbook problems with friction, typed as a user would. The benchmark of contacts has them too."""

from pendula.experiment.document import parse

GROUND = """
[[system.scenery]]
name = "ground"
shape = "plane"
"""

# A block on a slope that rises towards +x. `s` is how far up the slope it is.
INCLINE = """
[system.contacts]
ramp = { between = ["block", "slope"], friction = { static = "mu_s", kinetic = "mu_k" } }

[system.columns]
s = "block_x*cos(alpha) + block_z*sin(alpha)"
v = "block_x_dot*cos(alpha) + block_z_dot*sin(alpha)"

[[system.bodies]]
name = "block"
moves = "xz"
position = ["-0.05*sin(alpha)", 0, "0.05*cos(alpha)"]
shape = "box"
size = [0.3, 0.2, 0.1]

[[system.scenery]]
name = "slope"
shape = "plane"
rotation = ["y", "-alpha"]

[values]
g = 9.81
alpha = "25deg"
mu_s = 0.5
mu_k = 0.3
v0 = 3
block_angle = "alpha"
block_x_dot = "v0*cos(alpha)"
block_z_dot = "v0*sin(alpha)"
"""

BELT = """
[system]
coordinates = ["x", "z"]
lagrangian = "(x_dot^2 + z_dot^2)/2 - 100*x^2/2 - g*z"

[system.contacts]
belt = { gap = "z", slip = "x_dot - v", friction = { static = 0.5, kinetic = "mu_k" } }

[values]
g = 9.81
v = 0.2
mu_k = 0.3
x_dot = 0.2
"""

# A particle on a slope that falls towards +y, in the slope's own axes.
ACROSS = """
[system]
coordinates = ["x", "y", "z"]
lagrangian = "(x_dot^2 + y_dot^2 + z_dot^2)/2 - g*(z - slope*y)/sqrt(1 + slope^2) + push*t*y"

[system.contacts]
ramp = { gap = "z", slip = ["x_dot", "y_dot"], friction = "mu" }

[values]
g = 9.81
mu = 0.3
slope = 0.3
push = 0
x_dot = 1
"""

BALL = f"""
[system.contacts.floor]
between = ["ball", "ground"]
friction = "mu"
restitution = "e"
tangential_restitution = "e_t"

[[system.bodies]]
name = "ball"
moves = "xyz"
position = [0, 0, 0.1]
shape = "sphere"
size = [0.1]
{GROUND}
[values]
g = 9.81
mu = 0.2
e = 0.8
e_t = 0
ball_x_dot = 5
"""

LADDER = """
[system]
coordinates = ["x", "z", "theta"]
angles = ["theta"]

[system.contacts]
floor = { gap = "foot_z", slip = "foot_x_dot", friction = "mu" }
wall = "top_x"

[[system.bodies]]
name = "ladder"
position = ["x", 0, "z"]
rotation = ["y", "theta"]
inertia = "2^2/12"
points = { foot = [1, 0, 0], top = [-1, 0, 0] }

[values]
g = 9.81
mu = 0.2
theta = "60deg"
x = "cos(theta)"
z = "sin(theta)"
"""

ROCKING = f"""
[system.contacts]
floor = {{ between = ["block", "ground"], friction = 1 }}

[[system.bodies]]
name = "block"
moves = "xz"
shape = "box"
size = [0.2, 0.2, 0.8]
{GROUND}
[values]
g = 9.81
block_angle = "10deg"
block_z = "0.1*sin(block_angle) + 0.4*cos(block_angle)"
"""

# The tip is ahead of the centre, which moves towards +x.
PAINLEVE = """
[system]
coordinates = ["x", "z", "theta"]
angles = ["theta"]

[system.contacts]
floor = { gap = "tip_z", slip = "tip_x_dot", friction = "mu" }

[[system.bodies]]
name = "rod"
position = ["x", 0, "z"]
rotation = ["y", "theta"]
inertia = "2^2/12"
points = { tip = [1, 0, 0] }

[values]
g = 9.81
mu = 1
theta = "60deg"
z = "sin(theta)"
x_dot = 3
"""

TIPPE_TOP = f"""
[system.contacts]
ball = {{ between = ["belly", "ground"], friction = 0.1 }}
stem = {{ between = ["tip", "ground"], friction = 0.1 }}

[[system.bodies]]
name = "top"
moves = "xyz"
mass = 0.006
inertia = [8e-7, 8e-7, 7e-7]

[[system.bodies]]
name = "belly"
parent = "top"
mass = 0
position = [0, 0, 0.003]
shape = "sphere"
size = [0.015]

[[system.bodies]]
name = "tip"
parent = "top"
mass = 0
position = [0, 0, 0.016]
shape = "sphere"
size = [0.005]
{GROUND}
[values]
g = 9.81
top_z = "0.015 - 0.003*cos(0.2)"
top_qw = "cos(0.1)"
top_qy = "sin(0.1)"
top_wx = "-180*sin(0.2)"
top_wz = "180*cos(0.2)"
"""

WOODPECKER = """
[system]
coordinates = ["y", "phi", "psi"]
lagrangian = '''
    m*y_dot^2/2 + J*phi_dot^2/2 + M*(y_dot + a*phi_dot + b*psi_dot)^2/2 + K*psi_dot^2/2
    - c*(psi - phi)^2/2 - g*((m + M)*y + M*a*phi + M*b*psi)'''

[system.contacts]
beak = { gap = "0.0024 - 0.02*psi", slip = "y_dot + a*phi_dot - 0.0051*psi_dot", friction = 0.3, restitution = 0.5 }
lower = { gap = "0.0006 + 0.0058*phi", slip = "y_dot + 0.0031*phi_dot", friction = 0.3 }
upper = { gap = "0.0006 - 0.0058*phi", slip = "y_dot + 0.0031*phi_dot", friction = 0.3 }

[values]
g = 9.81
m = 3e-4
J = 5e-9
M = 4.5e-3
K = 7e-7
a = 0.010
b = 0.015
c = 0.0056
phi = "-3/29"
psi = -0.205135349
psi_dot = 17.574666206
"""


def lab(text, **values):
    from pendula import Lab

    return Lab(parse(text)).set(**values)
