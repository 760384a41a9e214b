"""One module for each command: parse, call, emit.

A command imports the library inside its function, so that --help and other commands start quickly.
"""
