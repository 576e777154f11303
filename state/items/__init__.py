"""What is known of items: their details, and an index of their words."""
