"""The auto-associator: a network that is trained to give back its input through few hidden units."""
