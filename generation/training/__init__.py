"""Training of dialogue models and style experts. `settings`, `data` and `style_corpora` need no torch."""
