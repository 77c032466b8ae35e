"""Context Tree Weighting, as Kostevich and Shilkin use it to predict bits."""
