"""Rules and mechanisms: how they are written, loaded and compiled."""
