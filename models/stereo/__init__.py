"""Cooperative stereo: the binary network of Marr and Poggio, and a graded one for real images."""
