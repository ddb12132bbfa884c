"""Ray itself, and the resident Ray Train groups that pull rounds from the actor."""
