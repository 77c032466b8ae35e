"""NATS JetStream: a stream for each subject."""
