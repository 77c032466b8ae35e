"""Files that wrap their data: compressed files, archives, arrays and sounds."""
