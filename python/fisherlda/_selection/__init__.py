"""Scoring and refitting a user's own estimators and scorers."""
