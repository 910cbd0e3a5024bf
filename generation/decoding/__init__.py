"""One decode loop for every recipe: weighted score terms, handed to a search."""

from generation.decoding.generator import Generator, Request, Result

__all__ = ["Generator", "Request", "Result"]
