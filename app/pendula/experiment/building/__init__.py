"""Building a mechanism from parts, by adding ordinary lines to its text.

    adding.py: `with_part`, which gives a text with one more part. Start here.
    sites.py: Where a part goes: a point of the world or of a body, in tidy numbers.
    parts.py: What each kind of part is, as tables and values.
    insertion.py: Puts those into TOML, and leaves all the rest of it as it was.

To add a kind of part, give `PartWriter` a method for it, and list it in `adding.KINDS`. The window
then has a button for it. Describe it in docs/window.md.
"""
