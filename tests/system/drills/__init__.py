"""Fault drills: real workers and real registries, hurt on purpose."""
