"""What the contenders are given: sentences, vectors, stores and transcripts."""
