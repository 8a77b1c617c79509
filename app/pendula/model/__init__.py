"""What a user writes about a system, read and checked. Nothing is derived or compiled here.

What every scene is made of:
    system.py: `System`, the physics as it is written down. Start here.
    contact_modes.py: The numbers that stand for a contact's modes.
    notation.py: SymPy's notation for writing one, which nothing else here imports until it must.
    values.py: The values that users set, each with its default, its limits and its slider.
    followers.py: Values that are formulas of other values, and how they are carried along.
    leaders.py: The units and sliders of the values that those follow.
    scene.py: `Scene`, which joins a system and its values.
    caching.py: A cache for what depends only on a system and its values.

A [system] table is read into a `SystemSpec`, from which dynamics/typed_scene.py makes a `Scene`:
    spec.py: `SystemSpec`, whose constructor lists the stages. Start here.
    repetition.py: Writes out `each` and x[1..N] before all else, with indices.py for each text.
    names.py: The first stage, which finds the coordinates, the values and the bodies' names.
    formulas.py: Formulas in those names, and the table `define`.
    odes.py: `equations` as a book prints them, with ode_names.py for their coordinates.
    accelerations.py: Names such as x_ddot.
    pieces.py: Bodies and scenery, with frames.py for where they are and shapes.py for their shapes.
    joints.py: Hinges, sliders and loose bodies, with joint_names.py for their coordinates.
    connections.py: What springs.py and strings.py share. connection_names.py lists their keys,
        and connection_checks.py checks them with their values.
    loads.py: The forces on the bodies, and which joints' forces follow from them.
    constraints.py: Constraints, with pushes.py for where they and written gaps act.
    contacts/: Contacts and their friction, with corners.py for a gap that has corners.
    collisions/: The points at which two shapes can touch, each as a contact.
    events.py: Events, which set the state or a parameter when a condition becomes true.
    units.py: The names' units, with lengths.py for which values are surely lengths.
    form_checks.py: Checks that need only the formulas.
    cost.py: The estimate by which a system is refused as too large.
    validation.py: Checks of the system with its values, and notices of likely mistakes.
    slips.py: What newcomers write that would run, but would mean something else.
    tables.py: Helpers that read one key of a table.

To add a shape, see shapes.py. To add a key to [system], list it in `spec.SYSTEM_KEYS`, read it in a
stage of `SystemSpec`, and pass it on to the `System` in dynamics/typed_scene.py.

A new kind of part should be reduced here to what `System` already has, so that the engine needs no
second path. One that declares a coordinate, as a joint does, does so in joint_names.py and places
its body in `JointReader`. One that adds a force or an energy belongs in
`SystemSpec._read_motion`, and one that makes contacts in `ContactReader`.
"""
