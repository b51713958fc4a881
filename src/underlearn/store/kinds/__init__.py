"""One module for each kind of stored result, holding a `KIND`.

A module's name starts with the subpackage of its result type. It is recorded in every folder of that
kind, so it never changes.
"""
