"""`UpliftEstimator` and its parts. `storage` opens a model without importing scikit-learn."""
