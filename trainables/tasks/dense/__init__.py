"""The dense future: an action for every frame to come."""
