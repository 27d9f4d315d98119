"""Differentiable solvers: arrays in, arrays out."""
