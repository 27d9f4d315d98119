"""One script for each figure. Run `python -m experiments NAME`, or with no name to run them all."""
