"""The Temporal adapter for Enduro's child workflows. No archive logic lives here."""
