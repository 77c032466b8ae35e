"""The classic figures that buyers ask for. They inform, and decide nothing."""
