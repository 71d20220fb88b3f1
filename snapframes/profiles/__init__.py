"""What is known of a model and its route: billing, limits, prices and default shape."""
