"""The dissemination information package: what the retriever's states do."""
