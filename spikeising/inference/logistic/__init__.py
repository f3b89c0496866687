"""The solver of each unit's logistic regression on the others."""
