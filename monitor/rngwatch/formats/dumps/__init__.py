"""Memory dumps: lines of an address and some words, as from xxd, od, gdb or Intel HEX."""
