"""`trustream.Client`: a model that lives in a service. It imports nothing heavy."""
