"""Says how good some scores are: in numbers, in words and as a page. It never sees a model."""
