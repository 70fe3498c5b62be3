"""What follows a heal: old versions are kept, protected operations are watched, a run may stop."""
