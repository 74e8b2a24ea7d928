"""Tables in; text, figures or HTML out."""
