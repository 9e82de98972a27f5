"""VORQ Lab."""
