"""`python -m edge` is `edgetag`."""

from edge.cli.main import run

run()
