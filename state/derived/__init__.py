"""What a workspace derives from the data: co-rating sums, similarities and counters."""
