"""From cells to a data set: the kinds of column, matching new data, splits and the store."""
