"""`python -m fslviz` is the `fslviz` command."""

import sys

from fslviz.cli import main

sys.exit(main())
