"""The one trainer that serves every network."""
