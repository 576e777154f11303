"""What the stages share, and the kernel that runs them in turn."""
