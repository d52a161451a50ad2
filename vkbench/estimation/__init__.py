"""How parameters are found: regression, output error, priors, noise, initial states and validation."""
