"""Amaranth hardware: the stream kit, and one datapath a system."""
