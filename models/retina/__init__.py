"""Mead's retina: logarithmic photoreceptors over a resistive grid."""
