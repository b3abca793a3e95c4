"""Files to tables, and tables to a series."""
