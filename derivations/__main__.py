"""``python -m derivations [NAME ...]`` runs the derivations and rewrites their pages."""

import argparse

from derivations.catalogue import build, names, path_of

parser = argparse.ArgumentParser(prog="python -m derivations", description="Rewrite the derivations' pages.")
parser.add_argument("name", nargs="*", help=f"any of {', '.join(names())} (default: all)")
chosen = parser.parse_args().name or names()
if unknown := set(chosen) - set(names()):
    parser.error(f"no derivation is called {', '.join(sorted(unknown))}; choose from {', '.join(names())}")
for name in chosen:
    build(name).write(path_of(name))
    print(f"{path_of(name).name}: {len(build(name).steps)} steps checked")
