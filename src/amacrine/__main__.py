import sys

from amacrine.cli import main

sys.exit(main())
