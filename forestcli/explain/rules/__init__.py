"""From a forest to a short rule list: extract, measure, prune, then search for the list."""
