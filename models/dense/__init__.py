"""Networks of fully connected layers, and their training by back-propagation."""
