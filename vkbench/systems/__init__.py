"""What a model is and how it runs: bases, the model form, its blocks and simulation."""
