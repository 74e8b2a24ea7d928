"""What the data show, whatever the model."""
