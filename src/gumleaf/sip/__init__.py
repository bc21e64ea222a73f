"""The submission information package: containers, kinds of package, and their verification."""
