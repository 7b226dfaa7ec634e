"""A module for each group of the page's panels."""
