"""Differentiable solvers: arrays in, arrays out."""

from jaxbandits.solvers.barrier import SmoothSolution, smooth_linprog
from jaxbandits.solvers.linear_program import Solution, linprog
from jaxbandits.solvers.monotone import isotonic

__all__ = ["SmoothSolution", "Solution", "isotonic", "linprog", "smooth_linprog"]
