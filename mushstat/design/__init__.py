"""Frames and formulas to the count table, and the blueprint that replays this."""
