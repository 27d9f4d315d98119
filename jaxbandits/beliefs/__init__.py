"""Histories folded into summaries of fixed size, shared by agents and explorers."""

from jaxbandits.beliefs.arm_stats import ArmStats
from jaxbandits.beliefs.ridge import Ridge

__all__ = ["ArmStats", "Ridge"]
