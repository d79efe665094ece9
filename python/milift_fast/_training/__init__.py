"""Only a path that pickles name."""
