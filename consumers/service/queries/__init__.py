"""The questions that a model answers: their routes, parameters, limits and answers.

One class serves GET, POST, the OpenAPI document, the command line and `Client`, so nothing heavy
is imported here.
"""
