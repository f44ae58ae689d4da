"""Reading and checking arguments."""
