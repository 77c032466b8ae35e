"""Where bytes come from, one kind of source a file. Sources know nothing of bits."""
