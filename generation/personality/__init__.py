"""From a meaning representation to an utterance with a personality. No Django; torch only under `neural`."""
