"""Frames and formulas to the case table, and the blueprint that replays this."""
