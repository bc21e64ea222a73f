"""METS, LMER and PREMIS."""
