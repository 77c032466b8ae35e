"""What any part may need: compiling kernels, vectors, errors and files."""
