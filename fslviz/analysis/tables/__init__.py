"""Tables of accuracy for a paper: measuring their cells so that a run resumes, and writing them out."""
