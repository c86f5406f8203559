"""For you: the best posts that a reader has not seen."""
