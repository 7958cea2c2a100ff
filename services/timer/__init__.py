"""Wakes rooms whose deadline has come."""
