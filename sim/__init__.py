"""Simulation of generated Verilog: the cocotb bench, the native harness and the tools they run."""
