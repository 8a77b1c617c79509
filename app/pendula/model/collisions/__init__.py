"""The points at which two shapes can touch, each as a `Contact` with its gap and its slip.

    table.py: `touch_points`, and the table from pairs of shapes to functions. Start here.
    pair.py: `Pair`, which knows how two pieces move, and makes a contact from a point and a normal.
    planes.py: Solids on a plane, with rims.py for those of revolution, and hulls.py for outlines.
    rounds.py: Spheres, capsules and discs with each other.
    balls.py: Those against a box or a prism.
    polygon_pairs.py: Boxes and prisms with each other, in one plane.
    polygons.py: The cross-section of a box or a prism. convexity.py checks that of a prism.
    features.py: Choosing among corners, edges and faces.

A function in the table takes a `Pair`, and returns a contact for each point at which its shapes can
touch. It gives only the geometry. For a ball on a plane that is:

    def sphere_on_plane(pair: Pair) -> list[Contact]:
        (radius,) = pair.first.shape.size
        normal = pair.second.axis(2)
        gap = dot(normal, pair.offset) - radius
        return [pair.contact(scaled(normal, -radius), normal, gap)]

A gap is a true distance near zero, and smooth. Where it is smooth only piece by piece, a `Feature`
says which piece holds. Each is differentiated three times, so keep it short, and give the fewest
points.

To add a pair, write such a function, enter it in table.py, and add it to the table in
docs/contacts.md and to tests/model/test_collisions.py.
"""
