"""Any alphabets, in tables of site and pair marginals."""
