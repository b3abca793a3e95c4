"""The tree of draws: built, read, saved and migrated here and nowhere else."""
