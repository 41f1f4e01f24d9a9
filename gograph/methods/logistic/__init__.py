"""Logistic regression for each term: `lr-interpro`, `lr-3mer` and `lr-biophysics`."""
