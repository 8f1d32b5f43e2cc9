import sys

from trapline.cli import main

sys.exit(main())
