"""What the commands do, as plain functions on files.

Each is imported from its own module, so that a command loads only the libraries that it needs.
"""
