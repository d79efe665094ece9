"""Reruns the experiments of Zhao et al. (2022)."""
