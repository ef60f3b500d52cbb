"""The languages that a program can be written in."""

from infogeo.export import c, julia, python

LANGUAGES = {"python": python.source, "c": c.source, "julia": julia.source}
