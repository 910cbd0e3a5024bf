from generation.models.corpora import Corpus, Dialogue
from generation.models.jobs import Chunk, Job
from generation.models.styles import CustomStyle
from generation.models.trained import FilePart, Piece, TrainedModel
from generation.models.workers import Worker

__all__ = ["Chunk", "Corpus", "CustomStyle", "Dialogue", "FilePart", "Job", "Piece", "TrainedModel", "Worker"]
