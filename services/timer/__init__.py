"""Wakes rooms whose deadline has come (`timer`), and reports figures from Redis (`gauges`)."""
