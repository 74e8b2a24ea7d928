"""What the methods built on scikit-learn, and the network, share."""
