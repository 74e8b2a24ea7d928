"""The elastic net's solver: standardised columns, their curvature, and the penalty path."""
