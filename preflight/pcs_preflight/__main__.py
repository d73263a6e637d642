"""`python -m pcs_preflight` is `pcs-preflight`."""

import sys

from .cli.main import main

sys.exit(main())
