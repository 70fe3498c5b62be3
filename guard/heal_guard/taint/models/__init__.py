"""What reading, storing and calling do to taint, for containers and for libraries."""
