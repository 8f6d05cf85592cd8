"""Model files: versioned JSON, with a schema of its own."""
