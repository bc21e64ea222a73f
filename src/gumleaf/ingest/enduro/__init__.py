"""What Enduro's workflows need beside the loader."""
