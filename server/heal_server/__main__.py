import sys

from heal_server.cli import main

sys.exit(main())
