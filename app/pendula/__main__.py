from pendula.cli import main

main()
