"""One function for each command. The commands, the report and the estimators only call these.

A function imports what it needs inside itself, so that each command starts quickly.
"""
