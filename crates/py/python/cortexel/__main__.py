"""The `cortexel` command."""

import signal
import sys

from cortexel import _native


def main() -> int:
    """Run the command line, and return its exit status."""
    # Python would note Ctrl+C and wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["cortexel", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
