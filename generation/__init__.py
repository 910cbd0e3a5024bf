"""Dialogues and where they come from: corpora, styles and jobs."""
