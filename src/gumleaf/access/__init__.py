"""Access: what the retriever's states do."""
