"""Statistics of pairwise judgments, on plain arrays. This file imports nothing, so that `plan` loads quickly."""
