"""A spreadsheet of timed labels, with features or with the videos themselves."""
