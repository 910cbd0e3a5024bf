"""Recipes as plain data. Nothing here imports torch, so pages can build and check them."""

from generation.recipes.styles import DEFAULT_MODEL, STYLES, Style, build_recipe

__all__ = ["DEFAULT_MODEL", "STYLES", "Style", "build_recipe"]
