"""Reruns the experiments of Zhao et al. (2022), and of Zadrozny and Elkan (2001)."""
