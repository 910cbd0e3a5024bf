from generation.models.corpora import Corpus, Dialogue
from generation.models.jobs import Chunk, Job

__all__ = ["Chunk", "Corpus", "Dialogue", "Job"]
