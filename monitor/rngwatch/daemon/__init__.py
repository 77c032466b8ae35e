"""The long-running watch: sources in, one analysis a stream, incidents and status out."""
