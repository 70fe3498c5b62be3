"""Run HealCore in a live frame: under limits, with its writes undone if it fails."""
