"""`python -m intershot`"""

from intershot.cli.app import main

main()
