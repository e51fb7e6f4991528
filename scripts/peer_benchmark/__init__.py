"""Runs autotune and Kernel Tuner side by side, and judges their picks with neither one's code."""
