"""What a fit minimises. An objective reads the response, solves, and chooses the link."""
