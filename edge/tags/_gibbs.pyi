from edge.tags.sampler import Corpus, Priors, State

def sweep(corpus: Corpus, state: State, priors: Priors, seed: int) -> None:
    """Draws a new home for every word and tag, and counts the tables."""
