"""The `trustream` command. Modules here import the heavy libraries only when a command runs."""
