"""The encoder-decoders: their networks, training and decoding."""
