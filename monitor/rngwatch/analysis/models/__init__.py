"""What healthy means for a stream: fair bits, a claim or a baseline."""
