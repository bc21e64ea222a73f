"""Looks at stored files again with today's tools. What has changed is stored, and text is indexed."""
