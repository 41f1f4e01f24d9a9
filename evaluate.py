"""The same as `gograph evaluate`."""

import sys

from gograph.cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
