"""Words for why an item is listed, from the evidence that ranked it."""
