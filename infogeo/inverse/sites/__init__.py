"""What a fit needs to know of a kind of variable: ±1 spins, or Potts sites."""
