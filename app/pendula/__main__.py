"""`python -m pendula` is the `pendula` command."""

from pendula.cli import main

main()
