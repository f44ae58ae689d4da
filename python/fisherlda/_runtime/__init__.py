"""Loading the extension, and the small tools that the whole package shares."""
