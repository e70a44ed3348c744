"""What `hangar` runs for a command in Python: HANGAR MODULE WORDS..."""
import sys

from hangar_analysis import cli

sys.exit(cli.dispatch(*sys.argv[1:]))
