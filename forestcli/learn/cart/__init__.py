"""One tree as rpart grows it."""
