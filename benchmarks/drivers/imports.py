"""`imports.py ARGUMENT...` runs agentfail, and then prints the modules that are loaded on one line."""

import sys

from otel_agentfail.__main__ import main

try:
    main()
finally:
    print("\n", *sorted(sys.modules))
