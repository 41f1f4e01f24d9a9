"""The predictors, each behind `Method`."""
