"""The same as `gograph train`."""

import sys

from gograph.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
