"""The public functions and `Fit`: they check arguments and delegate."""
