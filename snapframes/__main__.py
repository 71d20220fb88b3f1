from snapframes.cli import main

main()
