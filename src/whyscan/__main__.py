"""`python -m whyscan`."""

from whyscan.cli.main import main

main()
