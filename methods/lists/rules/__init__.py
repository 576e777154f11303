"""What must hold of a list whatever the scores: filters, repeats, caps, paging, new items."""
