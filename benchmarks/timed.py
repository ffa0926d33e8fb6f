"""`python -m benchmarks.timed MODULE:FUNCTION WORDS...` runs a command, and prints the seconds in that function."""

import sys
import time
from importlib import import_module

from adapose.cli.main import main

module_name, _, name = sys.argv.pop(1).partition(":")
module = import_module(f"adapose.{module_name}")
function, seconds = getattr(module, name), []


def timed(*arguments: object, **options: object) -> object:
    started_s = time.perf_counter()
    try:
        return function(*arguments, **options)
    finally:
        seconds.append(time.perf_counter() - started_s)


setattr(module, name, timed)
try:
    main()
finally:
    print(sum(seconds))
