"""What a query reads through: its workspace, and whom it is for."""
