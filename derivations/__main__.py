"""``python -m derivations [NAME ...]`` runs the derivations and rewrites their pages."""

import argparse

from derivations.catalogue import build, names, path_of

parser = argparse.ArgumentParser(prog="python -m derivations", description="Rewrite the derivations' pages.")
parser.add_argument("name", nargs="*", help=f"any of {', '.join(names())} (default: all)")
chosen = parser.parse_args().name or names()
if unknown := set(chosen) - set(names()):
    parser.error(f"no derivation is called {', '.join(sorted(unknown))}; choose from {', '.join(names())}")
# The index is read from the other pages.
for name in sorted(chosen, key="index".__eq__):
    build(name).write(path_of(name))
    print(f"{path_of(name).name}: {build(name).checked} steps checked")
