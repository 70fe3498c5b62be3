"""What is tainted: in objects, in frames, and in calls that have not started yet."""
