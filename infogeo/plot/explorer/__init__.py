"""The page that ``infogeo explore`` writes."""
